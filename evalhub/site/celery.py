import os

from celery import Celery
from django.conf import settings

TICK_SECONDS = 5

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "evalhub.site.settings")

app = Celery("evalhub", include=["evalhub.tasks"])
app.conf.update(
    broker_url=settings.BROKER_URL,
    broker_connection_retry_on_startup=True,
    broker_transport_options={"polling_interval": 0.05} if settings.BROKER_URL.startswith("memory:") else {},
    task_ignore_result=True,
    worker_enable_remote_control=False,
    beat_schedule={"tick": {"task": "evalhub.tasks.tick", "schedule": TICK_SECONDS}},
)
app.set_default()  # for every thread, not only this one
