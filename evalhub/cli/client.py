"""The command line's one client of the REST API: over HTTP with ``EVALHUB_URL``, and in this process without."""

import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import dataclass
from io import TextIOWrapper
from tempfile import TemporaryFile
from typing import Any, TextIO

import httpx2

from evalhub.cli.config_file import ConfigFile
from evalhub.cli.terminal import Unfinished, note
from evalhub.core.config.settings import Config, parse_config
from evalhub.core.config.suites import check_suite_name
from evalhub.core.http import is_web_address
from evalhub.core.messages import UserError, message

FIRST_PAUSE = 0.05  # seconds


@dataclass
class Client:
    http: httpx2.Client
    file: ConfigFile
    is_local: bool
    project: str = ""
    config: Config = Config()  # noqa: RUF009 - frozen. The stored settings, with the file over them

    def get(self, path: str, **params: Any) -> Any:
        return self.send("GET", path, params={k: v for k, v in params.items() if v is not None}).json()

    def post(self, path: str, **body: Any) -> Any:
        """The file's settings go along as ``config``, and hold for this request alone."""
        return self.send("POST", path, json={"config": self.file.settings, **body}).json()

    def upload(self, path: str, files: list[tuple[str, Any]], **fields: Any) -> Any:
        """``files`` pairs a field's name with an Upload. The settings go along as for ``post``."""
        data = {"config": json.dumps(self.file.settings)} | {k: v for k, v in fields.items() if v is not None}
        data["encoding"] = next((upload.encoding for _, upload in files if upload.encoding), "")
        with ExitStack() as opened:
            parts = [(field, (upload.name, opened.enter_context(upload.open()))) for field, upload in files]
            return self.send("POST", path, data=data, files=parts).json()

    def send(self, method: str, path: str, *, stream: bool = False, **options: Any) -> httpx2.Response:
        with _reaching_the_server():
            response = self.http.send(self.http.build_request(method, path, **options), stream=stream)
        if not response.is_success:
            response.read()
            raise _failure(response)
        return response

    @contextmanager
    def download(self, method: str, path: str, **options: Any) -> Iterator[TextIO]:
        """A long answer, in a temporary file: nothing of it is printed unless all of it has come."""
        with TemporaryFile() as file:
            with closing(self.send(method, path, stream=True, **options)) as response, _reaching_the_server():
                file.writelines(response.iter_bytes())
            file.seek(0)
            with TextIOWrapper(file, "utf-8", newline="\n") as text:
                yield text

    def poll(self, path: str, *, longest_pause: float) -> Iterator[Any]:
        """Each state of a run or import, up to the first in which it is no longer running."""
        pause = FIRST_PAUSE
        while True:
            state = self.get(path)
            yield state
            if state["status"] not in ("running", "undoing"):
                return
            time.sleep(pause)
            pause = min(pause * 1.2, longest_pause)

    def suite_config(self, suite: str) -> Config:
        """Refuses a misspelt name here, before an agent is called and paid for."""
        suite = " ".join(suite.split()) or "default"
        if self.config.suites:
            check_suite_name(suite, self.config.suites, self._suite_names())
        return self.config.for_suite(suite)

    def note_unknown_suites(self) -> None:
        if self.config.suites and (unknown := sorted(self.config.suites.keys() - self._suite_names())):
            note(str(message("push.unknown_suites", names=unknown)))

    def _suite_names(self) -> set[str]:
        return {suite["name"] for suite in self.get("suites")}

    def find_run(self, name: str) -> int | None:
        return next((run["id"] for run in self.get("runs", name=name)["items"]), None)

    def run_id(self, name: str) -> int:
        run_id = self.find_run(name)
        if run_id is None:
            raise UserError("run.unknown", name=name, project=self.project)
        return run_id


@contextmanager
def open_client(
    file: ConfigFile, open_local: Callable[[ConfigFile], AbstractContextManager[httpx2.Client]], *, announce: bool
) -> Iterator[Client]:
    with ExitStack() as stack:
        if url := os.environ.get("EVALHUB_URL", "").strip():
            client = Client(stack.enter_context(_remote(url)), file, is_local=False)
        else:
            client = Client(stack.enter_context(open_local(file)), file, is_local=True)
        _settle(client, announce=announce)
        yield client


@contextmanager
def _reaching_the_server() -> Iterator[None]:
    try:
        yield
    except httpx2.TransportError as error:
        raise Unfinished(message("cli.no_server", cause=str(error) or type(error).__name__)) from None


def _remote(url: str) -> httpx2.Client:
    key = os.environ.get("EVALHUB_API_KEY", "").strip()
    if not key:
        raise UserError("cli.no_key")
    if not (key.isascii() and key.isprintable()):
        raise UserError("cli.bad_key")
    if not is_web_address(url):
        raise UserError("channel.bad_address", variable="EVALHUB_URL")
    base_url = url.rstrip("/").removesuffix("/api/v1") + "/api/v1/"
    timeout = httpx2.Timeout(600, connect=10)
    return httpx2.Client(base_url=base_url, headers={"Authorization": f"Bearer {key}"}, timeout=timeout)


def _settle(client: Client, *, announce: bool) -> None:
    """Check the file against the project before any work is done or paid for."""
    try:
        settled = client.send("POST", "config/preview", json=client.file.settings).json()
    except RemoteUserError as user_error:
        raise user_error.at(str(client.file.path)) from None
    client.project, client.config = settled["project"], parse_config(settled["config"])
    if client.file.local.get("name", client.project) != client.project:
        note(str(message("cli.other_project", named=client.file.project_name, project=client.project)))
    if announce and settled["overridden"]:
        note(str(message("cli.overrides", file=str(client.file.path), keys=settled["overridden"])))


class RemoteUserError(UserError):
    """An error message from the server."""

    def __init__(self, detail: Any) -> None:
        if isinstance(detail, list):  # the request did not fit the schema
            detail = "; ".join(f"{problem['loc'][-1]}: {problem['msg']}" for problem in detail)
        super().__init__("cli.relayed", text=detail)


def _failure(response: httpx2.Response) -> Exception:
    status = response.status_code
    if status == 401:
        return UserError("cli.bad_key")
    if response.headers.get("content-type", "").startswith("application/json"):
        detail = response.json().get("detail")
        return Unfinished(detail) if status == 429 or status >= 500 else RemoteUserError(detail)
    if status == 413:
        return UserError("cli.request_too_large")
    if status >= 500:
        return Unfinished(message("cli.server_error", status=status))
    return UserError("cli.not_evalhub", status=status)
