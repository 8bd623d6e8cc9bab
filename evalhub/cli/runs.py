"""Scoring a run, and reading it again."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from evalhub.cli.comparing import BASE_HELP, ask_against
from evalhub.cli.terminal import ConfigOption, EncodingOption, JsonOption, RunArgument, answer, connect, note

if TYPE_CHECKING:
    from evalhub.cli.client import Client

commands = typer.Typer()

PythonOption = Annotated[
    str, typer.Option(help="The Python, or virtual environment, for the agent and scorers. It need not have EvalHub.")
]
HeaderOption = Annotated[
    list[str] | None, typer.Option(help='"Name: value", for an agent that is a URL. Repeat it for more.')
]


@commands.command()
def run(
    cases: Annotated[Path | None, typer.Option(help="A file of cases.")] = None,
    suite: Annotated[str, typer.Option(help="The suite to run, or to add the file's cases to.")] = "",
    traces: Annotated[Path | None, typer.Option(help="A file or folder of answers or conversations.")] = None,
    agent: Annotated[str, typer.Option(help="module:function, an HTTP URL, command:PROGRAM or model:NAME.")] = "",
    python: PythonOption = "",
    header: HeaderOption = None,
    name: Annotated[str, typer.Option(help="The run's name. Default: the date and time.")] = "",
    trials: Annotated[int, typer.Option(min=1, max=1000, help="How many times the agent answers each case.")] = 1,
    branch: Annotated[
        str, typer.Option(help="Branch name. The run stays out of the trend, and does not change the suite.")
    ] = "",
    estimate: Annotated[bool, typer.Option("--estimate", help="Only estimate the cost of the judges.")] = False,
    encoding: EncodingOption = "",
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score a run, wait for it and print the report."""
    from evalhub.cli.agent_process import AgentOptions
    from evalhub.cli.printing import follow
    from evalhub.cli.sources import files_given, start_run

    with connect(config, worker=not estimate) as client:
        if estimate:
            found = client.upload(
                "runs/estimate", files_given(client, cases, suite, traces, encoding), suite=suite, trials=trials
            )
            return answer(found, found["text"], as_json=as_json)
        started = start_run(
            client,
            cases=cases,
            suite=suite,
            traces=traces,
            agent=agent,
            options=AgentOptions.given(python, header or []),
            name=name,
            branch=branch,
            trials=trials,
            encoding=encoding,
        )
        return follow(client, started, as_json=as_json)


@commands.command()
def report(
    name: RunArgument,
    html: Annotated[Path | None, typer.Option(help="Also write one HTML page that stands alone.")] = None,
    baseline: Annotated[str, typer.Option(help=f"For --html. {BASE_HELP} By default, the suite's pinned run.")] = "",
    language: Annotated[Literal["en", "zh-hans"], typer.Option(help="For --html.")] = "en",
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print a run's report again."""
    from evalhub.cli.printing import print_report

    if baseline and not html:
        raise typer.BadParameter("Use it with --html. To compare runs here, use evalhub diff.", param_hint="--baseline")
    with connect(config, announce=False) as client:
        path = f"runs/{client.run_id(name)}"
        if html:
            with ask_against(client, f"{path}/report.html", baseline, language=language) as answered:
                page = answered.read().encode()
            html.parent.mkdir(parents=True, exist_ok=True)
            html.write_bytes(page)
            note(f"Wrote {html}")
        print_report(client, path, as_json=as_json)


@commands.command()
def resume(
    name: RunArgument,
    header: HeaderOption = None,
    python: PythonOption = "",
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Finish an interrupted or paused run, and retry the scorers and judge calls that failed."""
    from evalhub.cli.agent_runs import unfinished_run
    from evalhub.cli.printing import follow

    with connect(config, worker=True) as client:
        if unfinished := unfinished_run(client, name):
            state = unfinished.resume(header or [])
        else:
            state = _score_again(client, name, "resume", python)
        follow(client, state, as_json=as_json)


@commands.command()
def rescore(
    source: RunArgument,
    name: Annotated[str, typer.Option(help="The new run's name.")],
    python: PythonOption = "",
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Score a run's traces again with the current settings and scorers."""
    from evalhub.cli.printing import follow

    with connect(config, worker=True) as client:
        client.note_unknown_suites()
        follow(client, _score_again(client, source, "rescore", python, name=name), as_json=as_json)


@commands.command()
def cancel(name: RunArgument, config: ConfigOption = None, as_json: JsonOption = False) -> None:
    """Stop a run. Results that are already scored are kept."""
    from evalhub.cli.agent_runs import unfinished_run

    with connect(config, announce=False) as client:
        if unfinished := unfinished_run(client, name):
            unfinished.discard()
            state = {"name": name, "status": "cancelled"}
        else:
            state = client.post(f"runs/{client.run_id(name)}/cancel")
    answer(state, f"{name} is {state['status']}.", as_json=as_json)


def _score_again(client: "Client", run: str, action: str, python: str, **body: Any) -> dict[str, Any]:
    from evalhub.cli.agent_process import AgentOptions
    from evalhub.cli.agent_runs import AgentRun
    from evalhub.cli.scorers import digests_of, local_scorers, run_scorers

    path = f"runs/{client.run_id(run)}"
    state = client.get(path)
    suite = state["suite"]
    if action == "resume" and state["has_fixture"]:
        return AgentRun(client, state["name"]).send_saved_outputs(state)
    body["has_fixture"] = bool(client.file.fixture)
    if suite is None or not client.file.path.exists():  # with no file, nothing says that the scorers were removed
        return dict(client.post(f"{path}/{action}", **body))
    with local_scorers(client, suite, AgentOptions.given(python, []).python) as scorers:
        return run_scorers(client, client.post(f"{path}/{action}", scorers=digests_of(scorers), **body), scorers)
