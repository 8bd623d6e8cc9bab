"""Working on the store from this process, with no server."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from tempfile import SpooledTemporaryFile
from typing import TYPE_CHECKING, Any

import httpx2

from evalhub.cli.config_file import ConfigFile
from evalhub.cli.terminal import Unfinished
from evalhub.core.config.settings import parse_config
from evalhub.core.limits import MB
from evalhub.core.messages import UserError
from evalhub.site.logs import log_to_file
from evalhub.site.store import open_store

if TYPE_CHECKING:
    from evalhub.models import Project

# Models, and all that imports them, can be loaded only once the store is open.


class InProcessTransport(httpx2.BaseTransport):
    """WSGITransport holds a request's whole body in memory. Here a large one waits in a file, as on a server."""

    def __init__(self, application: Any) -> None:
        self.application = application

    def handle_request(self, request: httpx2.Request) -> httpx2.Response:
        assert isinstance(request.stream, httpx2.SyncByteStream)
        with SpooledTemporaryFile(MB) as body:
            for chunk in request.stream:
                body.write(chunk)
            of_body = {"wsgi.input": body, "CONTENT_LENGTH": str(body.tell())}
            body.seek(0)
            transport = httpx2.WSGITransport(lambda environ, start: self.application(environ | of_body, start))
            return transport.handle_request(httpx2.Request(request.method, request.url, headers=request.headers))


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

    transport = InProcessTransport(as_local_caller)
    with (
        embedded_worker() if worker else nullcontext(),
        httpx2.Client(transport=transport, base_url="http://localhost/api/v1/") as http,
    ):
        yield http
        wait_until_idle()  # no other process would do the work that follows a run, such as checking its judges
