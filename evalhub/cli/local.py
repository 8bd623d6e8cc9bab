"""Working on the store from this process, with no server."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING, Any

import httpx2

from evalhub.cli.config_file import ConfigFile
from evalhub.cli.terminal import Unfinished
from evalhub.core.config.settings import parse_config
from evalhub.core.messages import UserError
from evalhub.site.logs import log_to_file
from evalhub.site.store import open_store

if TYPE_CHECKING:
    from evalhub.models import Project

# Models, and all that imports them, can be loaded only once the store is open.


def local_project(file: ConfigFile) -> "Project":
    os.environ.pop("REDIS_URL", None)  # this command's tasks are its own: its endpoint and key may not be a server's
    file.apply_channel()
    open_store()
    log_to_file()
    from evalhub.projects.projects import open_project

    try:
        zone = parse_config({"project": file.settings.get("project", {})}).chosen()["project"].get("time_zone", "")
        return open_project(file.project_name, zone)
    except UserError as error:
        raise error.at(str(file.path)) from None


@contextmanager
def local_http(file: ConfigFile, *, worker: bool) -> Iterator[httpx2.Client]:
    project = local_project(file)
    from evalhub.common.access import LOCAL_PROJECT
    from evalhub.site.embedded import embedded_worker, outage, wait_until_idle
    from evalhub.site.wsgi import application

    def as_local_caller(environ: dict[str, Any], start_response: Any) -> Any:
        if cause := outage():
            raise Unfinished(cause)
        return application(environ | {LOCAL_PROJECT: project.pk}, start_response)

    transport = httpx2.WSGITransport(as_local_caller)
    with (
        embedded_worker() if worker else nullcontext(),
        httpx2.Client(transport=transport, base_url="http://localhost/api/v1/") as http,
    ):
        yield http
        wait_until_idle()  # no other process would do the work that follows a run, such as checking its judges
