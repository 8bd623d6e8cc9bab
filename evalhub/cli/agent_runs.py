"""A run whose agent is called from this machine.

Each answer costs money and runs the agent's tools, so answers are saved under ``EVALHUB_HOME`` until the run is
stored. If the command ends before that, ``resume`` finds them by the run's name and runs only the remaining cases.
"""

import shlex
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from itertools import chain, count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from evalhub.cli.agent_process import AgentJob, AgentOptions, Answers, ask_agent
from evalhub.cli.client import Client
from evalhub.cli.scorers import digests_of, local_scorers, run_scorers, upload_run
from evalhub.cli.terminal import note
from evalhub.core.json_text import encode
from evalhub.core.messages import UserError
from evalhub.core.private_files import atomic_write
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.case_rows import parse_case, read_cases
from evalhub.core.tables.rows import Upload
from evalhub.core.values import Value, digest
from evalhub.runner.fixtures import SavedScorers
from evalhub.runner.scorers import Scorers
from evalhub.site.home import home_folder


class Plan(Value):
    """The command's options, saved so that a resumed run uses the same ones."""

    job: AgentJob
    is_named: bool
    suite: str
    branch: str
    settings: dict[str, Any]
    case_file: tuple[str, str] | None  # its name and stated encoding


class AgentRun:
    def __init__(self, client: Client, name: str) -> None:
        self.client, self.name = client, " ".join(name.split())
        self.folder = home_folder() / "agent-runs" / digest([str(client.http.base_url), client.project, self.name])
        self.plan_path, self.cases_path = self.folder / "plan.json", self.folder / "cases"
        self.answers = Answers(path=self.folder / "agent.jsonl")

    @classmethod
    def unnamed(cls, client: Client) -> "AgentRun":
        """Choose a name in the server's format before the run starts, so that the run can be resumed."""
        stem = f"{datetime.now(client.config.zone):%Y-%m-%d-%H%M%S}"
        for name in chain([stem], (f"{stem}-{n}" for n in count(2))):
            run = cls(client, name)
            if not client.find_run(name) and run._make_folder():
                break
        return run

    @property
    def is_unfinished(self) -> bool:
        return self.plan_path.exists()

    def start(
        self,
        spec: str,
        options: AgentOptions,
        case_file: Upload | None,
        *,
        is_named: bool,
        suite: str,
        branch: str,
        trials: int,
    ) -> dict[str, Any]:
        config = self.client.suite_config(suite)
        self._make_folder()
        with self._held():
            if self.answers.exist:
                raise UserError("cli.run_unfinished", name=shlex.quote(self.name))
            job = AgentJob(
                spec=spec,
                options=options,
                run_name=self.name,
                cases=cases_to_ask(self.client, case_file, suite),
                trials=trials,
                concurrency=config.evaluation.concurrency,
                settings=config.agent,
                models=config.models,
                folder=Path.cwd(),
                fixture=self.client.file.fixture,
                fixture_folder=self.client.file.folder,
                answers=self.answers,
            )
            if case_file:
                self.cases_path.write_bytes(case_file.data)
            if not is_named:
                note(f"The run is named {self.name}.")
            plan = Plan(
                job=job,
                is_named=is_named,
                suite=suite,
                branch=branch,
                settings=self.client.file.settings,
                case_file=(case_file.name, case_file.encoding) if case_file else None,
            )
            return self._finish(plan)

    def resume(self, header_lines: Sequence[str]) -> dict[str, Any]:
        plan = Plan.model_validate_json(self.plan_path.read_bytes())
        options = plan.job.options.resumed(header_lines)  # outside the lock, where an error would delete the plan
        with self._held():
            # A suite may have changed meanwhile, and an answer to an old question must not be scored for a new one.
            cases = plan.job.cases if plan.case_file else cases_to_ask(self.client, None, plan.suite)
            asked = {case.case_id: _question(case) for case in plan.job.cases}
            self.answers.keep({case.case_id for case in cases if asked.get(case.case_id) == _question(case)})
            job = plan.job.model_copy(update={"cases": cases, "options": options})
            settings = {name: table for name, table in plan.settings.items() if name != "cost"}
            source = self.client.file.settings if self.client.file.path.exists() else plan.settings
            settings |= {"cost": source["cost"]} if "cost" in source else {}  # the cap may have been raised
            return self._finish(plan.model_copy(update={"job": job, "settings": settings}))

    def send_saved_outputs(self, state: dict[str, Any]) -> dict[str, Any]:
        """Resume a stored run that had a fixture. Its command may have ended before it sent every output."""
        saved = SavedScorers.of(state["scorers"], self.answers.rows())
        state = run_scorers(self.client, self.client.post(f"runs/{state['id']}/resume", scorers=saved.digests), saved)
        if self.answers.exist:
            self.discard()
        return state

    def discard(self) -> None:
        with self._held():
            self.answers.keep(set())

    def _finish(self, plan: Plan) -> dict[str, Any]:
        with local_scorers(self.client, plan.suite, plan.job.options.python) as scorers:
            state = self._store(plan, scorers)
            if plan.job.fixture:  # the answers hold the only copy of the scorers' outputs
                run_scorers(self.client, state, SavedScorers.of(digests_of(scorers), self.answers.rows()))
            self.answers.path.unlink()
            return state if plan.job.fixture else run_scorers(self.client, state, scorers)

    def _store(self, plan: Plan, scorers: Scorers | None) -> dict[str, Any]:
        with atomic_write(self.plan_path) as draft:
            draft.write_text(plan.model_dump_json(), encoding="utf-8")
        try:
            config = self.client.config.overlaid(plan.settings).for_suite(" ".join(plan.suite.split()) or "default")
            ask_agent(plan.job, self.client, config, scorers)
            files = [("traces", self.answers.traces())]
            if plan.case_file:
                name, encoding = plan.case_file
                files.append(("cases", Upload(name, self.cases_path.read_bytes(), encoding)))
            # If another run has taken the generated name, the server generates a new one.
            name = self.name if plan.is_named or not self.client.find_run(self.name) else ""
            started = upload_run(
                self.client,
                files,
                scorers,
                name=name,
                suite=plan.suite,
                branch=plan.branch,
                config=encode(plan.settings),
                has_fixture=bool(plan.job.fixture),
            )
        except BaseException as error:
            if self.answers.exist:
                note(f"The agent's answers so far are kept in {self.answers.path}")
            if self.answers.exist or not isinstance(error, UserError):
                note(f"To continue: evalhub resume {shlex.quote(self.name)}")
            raise
        return started

    def _make_folder(self) -> bool:
        """False if it was there already."""
        self.folder.parent.mkdir(mode=0o700, exist_ok=True)
        try:
            self.folder.mkdir()
        except FileExistsError:
            return False
        return True

    @contextmanager
    def _held(self) -> Iterator[None]:
        """Lock the run for this command. Afterwards, delete the folder if there is nothing to resume."""
        lock, was_cut_short = FileLock(self.folder / "command.lock"), False
        try:
            lock.acquire(blocking=False)
        except Timeout:
            raise UserError("cli.run_in_use", name=self.name) from None
        try:
            yield
        except BaseException as error:
            was_cut_short = self.is_unfinished and not isinstance(error, UserError)
            raise
        finally:
            lock.release()
            if not (was_cut_short or self.answers.exist):
                shutil.rmtree(self.folder)


def unfinished_run(client: Client, name: str) -> AgentRun | None:
    """The run of this name that is not stored yet, unless a stored run has the same name."""
    if client.find_run(name):
        return None
    run = AgentRun(client, name)
    return run if run.is_unfinished else None


def _question(case: CaseRecord) -> dict[str, Any]:
    return case.model_dump(mode="json", include={"input", "user_scenario", "history", "context", "tool_replies"})


def cases_to_ask(client: Client, case_file: Upload | None, suite: str) -> list[CaseRecord]:
    edits = []
    if case_file is None:
        listed = client.get("suites")
        if not any(each["name"] == (suite or "default") and each["cases"] for each in listed):
            raise UserError("cli.no_cases", suite=suite or "default")
        case_file = Upload("suite", client.send("GET", "exports/cases", params={"suite": suite or "default"}).content)
    else:  # the run will be scored against the edits, so the agent must get their questions
        edits = [parse_case(row, client.config.zone) for row in client.upload("cases/edits", [("file", case_file)])]
    cases = {case.case_id: case for case in [*read_cases([case_file], client.config.zone), *edits]}
    return [case for case in cases.values() if case.is_in_use]
