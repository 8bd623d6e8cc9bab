"""The command, with a tick and a heartbeat each second, so that a test does not wait five or ten for the next."""

import django

from evalhub import cli


def main():
    from evalhub.site import celery  # names the settings

    django.setup()
    from evalhub.site import heartbeat

    celery.TICK_SECONDS = celery.app.conf.beat_schedule["tick"]["schedule"] = heartbeat.EVERY = 1
    cli.main()
