"""Commands that work on this machine's store or folder, never through a server. Team mode's processes are here too."""

import os
from contextlib import AbstractContextManager
from enum import StrEnum
from typing import Annotated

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
    note,
    note_if_server_is_ignored,
    show,
)

commands = typer.Typer()
keys = typer.Typer(help="Manage API keys.", no_args_is_help=True)


@commands.command()
def demo(
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="Default: 8000, or any free port.")] = None,
) -> None:
    """Start a demo with a month of scripted runs, reviews and feedback. Its data is deleted when it stops."""
    from evalhub.demo.serving import serve_demo

    serve_demo(port, show)


@commands.command()
def serve(host: str = USUAL_HOST, port: PortOption = USUAL_PORT, config: ConfigOption = None) -> None:
    """Run the web app, the worker and the scheduler in one process."""
    from evalhub.cli import config_file
    from evalhub.site.store import open_store

    config_file.load(config).apply_channel()
    open_store()
    from django.urls import reverse

    from evalhub.projects.members import invite_owner
    from evalhub.site.embedded import embedded_worker, start_scheduler
    from evalhub.site.server import listen

    server, url = listen(host, port)
    show(f"EvalHub is at {url}/")
    if token := invite_owner():
        show(f"Create the first admin with this one-time link: {url}{reverse('join', args=[token])}")
    with embedded_worker():
        start_scheduler()
        server.run()


@commands.command()
def init(
    rag: Annotated[bool, typer.Option("--rag", help="For an agent that answers from retrieved passages.")] = False,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a commented evalhub.toml and a few example cases."""
    from evalhub.cli.starter import write_starter

    written, next_step = write_starter(config, rag=rag)
    answer({"files": [str(path) for path in written]}, "\n".join(f"Wrote {path}" for path in written), as_json=as_json)
    note(f"Score the example answers: {next_step}")
    if not rag:
        note("For an agent that answers from retrieved passages, use `evalhub init --rag` in an empty folder.")


@commands.command()
def doctor(config: ConfigOption = None, as_json: JsonOption = False) -> None:
    """Check the database, the broker and each judge, and show how to fix any problem."""
    from evalhub.cli import config_file
    from evalhub.cli.doctor import examine

    note_if_server_is_ignored()
    checks = list(examine(config_file.load(config)))
    ok = all(check.ok for check in checks)
    lines = [f"{'✓' if check.ok else '✕'} {check.name}: {check.text}" for check in checks]
    answer({"ok": ok, "checks": [vars(check) for check in checks]}, "\n".join(lines), as_json=as_json)
    raise typer.Exit(Exit.DONE if ok else Exit.UNFINISHED)


@commands.command()
def password(username: str, as_json: JsonOption = False) -> None:
    """Print a link with which someone sets a new password."""
    from evalhub.site.store import open_store

    open_store()

    from evalhub.core.messages import UserError
    from evalhub.models import User
    from evalhub.projects.members import reset_path

    note_if_server_is_ignored()
    user = User.objects.filter(username=username).first()
    if user is None:
        raise UserError("account.unknown", name=username)
    note("This link can be used once, and expires after one day.")
    answer_with_link(reset_path(user), as_json=as_json)


@keys.command()
def create(
    name: str,
    ingest_only: Annotated[
        bool, typer.Option("--ingest-only", help="The key can only send traces, and cannot read data.")
    ] = False,
    admin: Annotated[bool, typer.Option("--admin", help="The key can also erase users' data.")] = False,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Create an API key for the project. The key is shown only once."""
    from evalhub.cli import config_file
    from evalhub.cli.local import local_project

    note_if_server_is_ignored()
    project = local_project(config_file.load(config))
    from evalhub.projects.keys import create_key

    key = create_key(project, name, ingest_only=ingest_only, admin=admin)
    note(f"This key gives access to the project {project}, and will not be shown again.")
    answer({"key": key}, key, as_json=as_json)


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
