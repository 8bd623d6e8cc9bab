import os

from celery import Celery
from celery.signals import setup_logging, worker_shutting_down
from django.conf import settings

from evalhub.common.job_slots import SLOTS, JobClass
from evalhub.common.queue import shutting_down

TICK_SECONDS = 5
THREADS = SLOTS * len(JobClass) + 10  # those beyond the seats are for ticks, which a slow duty makes overlap
# A request must not wait long for Redis, since the tick makes up for any message that is not sent.
REDIS_OPTIONS = {"max_retries": 0, "socket_connect_timeout": 2, "socket_timeout": 5, "socket_keepalive": True}

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "evalhub.site.settings")

# Its Django fixup gives each task a new database connection, so that a worker outlives a restart of the database.
app = Celery("evalhub", include=["evalhub.tasks"])
app.conf.update(
    broker_url=settings.BROKER_URL,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_transport_options={"polling_interval": 0.05} if settings.BROKER_URL.startswith("memory:") else REDIS_OPTIONS,
    task_ignore_result=True,
    worker_pool="evalhub.site.pool:ThreadPool",
    worker_concurrency=THREADS,
    worker_enable_remote_control=False,
    worker_cancel_long_running_tasks_on_connection_loss=False,
    beat_scheduler="celery.beat:Scheduler",  # which keeps no file
    beat_schedule={"tick": {"task": "evalhub.tasks.tick", "schedule": TICK_SECONDS}},
)
app.set_default()  # for every thread, not only this one


@setup_logging.connect
def _leave_logging_to_django(**_: object) -> None:
    """Celery sets up logging only where nobody listens to this signal."""


@worker_shutting_down.connect
def _stop_working(**_: object) -> None:
    shutting_down.set()
