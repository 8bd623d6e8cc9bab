import gc
from importlib import import_module

from django.conf import settings
from django.core.wsgi import get_wsgi_application

import evalhub.site.celery  # noqa: F401 - names the settings, and the app to which tasks are sent

application = get_wsgi_application()

# Django's objects and the views are never freed. Garbage collection of them would take a quarter of an import's time.
import_module(settings.ROOT_URLCONF)
gc.freeze()
gc.set_threshold(50_000)
