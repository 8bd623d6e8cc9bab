import gc

from django.core.wsgi import get_wsgi_application

import evalhub.site.celery  # noqa: F401 - names the settings, and the app to which tasks are sent

application = get_wsgi_application()

# Django's own objects live for ever. Walking them at each full collection took a quarter of an import's time.
gc.freeze()
gc.set_threshold(20_000)
