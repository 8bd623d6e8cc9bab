"""The command, with a tick and a heartbeat each second, so that a test does not wait five or ten for the next."""

from evalhub import cli
from evalhub.site.store import open_store


def main():
    open_store(migrate=False)
    from evalhub.site import celery, heartbeat

    celery.TICK_SECONDS = celery.app.conf.beat_schedule["tick"]["schedule"] = heartbeat.EVERY = 1
    cli.main()
