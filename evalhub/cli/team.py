"""The processes of team mode, which ``docker-compose.yml`` starts."""

import os
from contextlib import AbstractContextManager
from enum import StrEnum

import typer

from evalhub.cli.terminal import (
    USUAL_HOST,
    USUAL_PORT,
    ConfigOption,
    Exit,
    JsonOption,
    PortOption,
    answer,
    answer_with_link,
    show,
)

commands = typer.Typer()


class Background(StrEnum):
    WORKER = "worker"
    BEAT = "beat"


@commands.command()
def web(host: str = USUAL_HOST, port: PortOption = USUAL_PORT, config: ConfigOption = None) -> None:
    """Team mode: run only the web app."""
    with _as_process("web", config):
        from evalhub.models import User
        from evalhub.site.server import listen

        server, url = listen(host, port)
        show(f"EvalHub is at {url}/")
        if not User.objects.filter(is_superuser=True).exists():
            show("To create the first admin, run: evalhub invite-owner")  # a container's log is no place for the link
        server.run()


@commands.command()
def worker(config: ConfigOption = None) -> None:
    """Team mode: run a Celery worker. Start as many as you need."""
    with _as_process("worker", config):
        from evalhub.site.celery import app

        app.Worker(quiet=True, without_mingle=True, without_gossip=True, without_heartbeat=True).start()


@commands.command()
def beat(config: ConfigOption = None) -> None:
    """Team mode: run the scheduler, which tells the workers when a job is due."""
    with _as_process("beat", config):
        from evalhub.site.celery import app

        app.Beat(quiet=True).run()


@commands.command()
def alive(role: Background, as_json: JsonOption = False) -> None:
    """Team mode: check that a worker or the scheduler is running on this host."""
    from evalhub.site.store import open_store

    open_store()
    from evalhub.common.processes import is_alive_here

    found = is_alive_here(role)
    answer({"alive": found}, f"The {role} is {'running' if found else 'not running'}.", as_json=as_json)
    raise typer.Exit(Exit.DONE if found else Exit.UNFINISHED)


@commands.command()
def invite_owner(as_json: JsonOption = False) -> None:
    """Print a one-time link that creates the first admin."""
    from evalhub.site.store import open_store

    open_store()
    from django.urls import reverse

    from evalhub.core.messages import UserError
    from evalhub.projects import members

    token = members.invite_owner()
    if token is None:
        raise UserError("team.has_owner")
    answer_with_link(reverse("join", args=[token]), as_json=as_json)


def _as_process(role: str, config: ConfigOption) -> AbstractContextManager[None]:
    from evalhub.cli import config_file
    from evalhub.core.messages import UserError
    from evalhub.site.store import open_store

    if not os.environ.get("REDIS_URL"):
        raise UserError("team.needs_redis")
    config_file.load(config).apply_channel()
    open_store()
    from evalhub.models.operations import Process
    from evalhub.site.heartbeat import heartbeat

    return heartbeat(Process.Role(role))
