from django.core.wsgi import get_wsgi_application

import evalhub.site.celery  # noqa: F401 - names the settings, and the app to which tasks are sent

application = get_wsgi_application()
