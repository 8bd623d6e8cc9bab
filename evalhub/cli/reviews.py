"""Sampling results for people to rate, their sheets, and whether they agree."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from evalhub.cli.comparing import path_of_pairs
from evalhub.cli.terminal import ConfigOption, EncodingOption, JsonOption, RunArgument, answer, connect, show_notes
from evalhub.core import figures
from evalhub.core.tables.file_kinds import format_of

commands = typer.Typer(help="Sample results for people to rate, and see whether they agree.", no_args_is_help=True)
imports = typer.Typer()

AGREEMENT_STATUSES = {
    "meets": "agree enough",
    "below": "BELOW the threshold",
    "too_few": "not enough data",
    "alike": "almost all ratings the same",
}
FLAGS = {
    "too_fast": "rates too fast",
    "one_level": "nearly always gives one level",
    "chance": "agrees no better than chance",
}
JUDGE_AGAINST_PEOPLE = {
    "behind": "The judges agree with people less than people agree with each other.",
    "level": "On average over the dimensions, no difference was found between the judges and another reviewer.",
    "ahead": "On average over the dimensions, the judges agree with people more than people agree with each other.",
    None: "Too few answers have two blind ratings to tell whether the judges are as good as a reviewer.",
}


@commands.command()
def sample(
    run: RunArgument,
    against: Annotated[str, typer.Option(metavar="BASE", help="Draw pairs of answers, from this run and RUN.")] = "",
    budget: Annotated[int | None, typer.Option(help="Maximum number of items, taken from all kinds of result.")] = None,
    seed: Annotated[int | None, typer.Option(help="Random seed. The same seed gives the same sample.")] = None,
    missing: Annotated[
        bool, typer.Option("--missing", help="After a rubric edit: ask only for what the rated answers now lack.")
    ] = False,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Take a sample for review: all disputed, failed and unscored results, and a share of the passed results."""
    from evalhub.core.messages import UserError

    if missing and against:
        raise UserError("review.missing_alone")
    with connect(config) as client:
        path = path_of_pairs(client, against, run) if against else f"runs/{client.run_id(run)}"
        drawn = client.post(f"{path}/sample", budget=budget, seed=seed, **({"missing": True} if missing else {}))
    strata = Counter(item["stratum"] for item in drawn["items"])
    kinds = ", ".join(f"{count} {stratum}" for stratum, count in sorted(strata.items()))
    size = f"Pairs in the sample: {strata.total()}" if against else f"Items in the sample: {strata.total()} ({kinds})"
    answer(drawn, f"{size}. Seed {drawn['seed']}.", as_json=as_json)


@commands.command()
def sheet(
    run: RunArgument,
    reviewer: Annotated[str, typer.Option(help="The reviewer's name. No account is needed.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="An .xlsx or .csv file.")],
    limit: Annotated[int | None, typer.Option(help="Maximum number of items.")] = None,
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Write a blind rating sheet of the run's sample for one reviewer, and reserve its items for a week."""
    from evalhub.core.messages import UserError

    format = format_of(output)
    if format == "jsonl":
        raise UserError("review.sheet_format")
    if output.exists():
        raise UserError("review.sheet_exists", file=str(output))
    with connect(config, announce=False) as client:
        asked = {"reviewer": reviewer, "format": format, "limit": limit}
        output.write_bytes(client.send("POST", f"runs/{client.run_id(run)}/sheet", json=asked).content)
    answer(
        {"file": str(output)},
        f"Wrote {output}. When it is filled in, load it with: evalhub import ratings",
        as_json=as_json,
    )


@commands.command()
def agreement(run: RunArgument, config: ConfigOption = None, as_json: JsonOption = False) -> None:
    """Show whether reviewers agree, whether the judge agrees with them, and what people would have scored the run."""
    with connect(config) as client:
        threshold = client.config.human_review.kappa_threshold
        found = client.get(f"runs/{client.run_id(run)}/agreement", threshold=threshold)
    parts = _excluded, _estimate, _reviewers, _each_reviewer, _judges
    answer(found, "\n".join(line for part in parts for line in part(found)), as_json=as_json)


@commands.command()
def exclude(reviewer: str, config: ConfigOption = None, as_json: JsonOption = False) -> None:
    """Leave a person's ratings and preferences out of every figure. Nothing is deleted."""
    with connect(config, announce=False) as client:
        state = client.post("reviewers/exclude", reviewer=reviewer)
    answer(state, f"The ratings of {state['reviewer']} are left out of every figure.", as_json=as_json)


@commands.command()
def include(reviewer: str, config: ConfigOption = None, as_json: JsonOption = False) -> None:
    """Take a person's ratings and preferences back into the figures."""
    with connect(config, announce=False) as client:
        state = client.post("reviewers/include", reviewer=reviewer)
    answer(state, f"The ratings of {state['reviewer']} count in every figure.", as_json=as_json)


@imports.command("ratings")
def import_ratings(
    file: Path,
    run: Annotated[str, typer.Option(help="The run whose answers were rated.")],
    encoding: EncodingOption = "",
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add people's ratings to a run. If any row is invalid, nothing is imported."""
    from evalhub.cli.config_file import read_file

    upload = read_file(file, encoding)
    with connect(config, announce=False) as client:
        counts = client.upload(f"runs/{client.run_id(run)}/ratings/upload", [("file", upload)])
    _show_import(counts, as_json=as_json)


@imports.command("preferences")
def import_preferences(
    file: Path,
    run: Annotated[str, typer.Option(help='The run that the file calls "run".')],
    against: Annotated[str, typer.Option(metavar="BASE", help='The run that the file calls "base".')],
    encoding: EncodingOption = "",
    config: ConfigOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add people's choices between the answers of two runs. If any row is invalid, nothing is imported."""
    from evalhub.cli.config_file import read_file

    upload = read_file(file, encoding)
    with connect(config, announce=False) as client:
        counts = client.upload(f"{path_of_pairs(client, against, run)}/preferences/upload", [("file", upload)])
    _show_import(counts, as_json=as_json)


def _show_import(counts: dict[str, Any], *, as_json: bool) -> None:
    from evalhub.core.messages import message, some_of

    text = "Rows: {new} new, {changed} changed, {unchanged} unchanged, {blank} not yet rated.".format(**counts)
    text += f" Reviewers: {', '.join(counts['reviewers']) or 'none'}."
    if lines := counts["outdated_lines"]:
        text += f"\n{message('ratings.outdated', lines=some_of(list(map(str, lines)), 20))}"
    answer(counts, text, as_json=as_json)
    show_notes(counts)


def _kappa(found: dict[str, Any], name: str) -> str:
    interval = found[f"{name}_ci"]
    return figures.score(found[name]) + (f" ({' to '.join(map(figures.score, interval))})" if interval else "")


def _excluded(found: dict[str, Any]) -> Iterator[str]:
    if excluded := found["excluded"]:
        yield f"Ratings left out of every figure: {', '.join(f'{n} by {name}' for name, n in excluded.items())}"


def _each_reviewer(found: dict[str, Any]) -> Iterator[str]:
    if found["reviewers"]:
        yield "\nEach reviewer (weighted kappa with the others, mean over dimensions)"
    for each in found["reviewers"]:
        parts = [f"{each['n']} rated", f"kappa {_kappa(each, 'weighted_kappa')} (n = {each['kappa_n']})"]
        parts += [f"{each['median_seconds']:.0f} s per item"] if each["timed"] else []
        flags = f"  FLAGGED: {', '.join(FLAGS[flag] for flag in each['flags'])}" if each["flags"] else ""
        yield f"  {each['name']}{' (left out)' if each['excluded'] else ''}: {', '.join(parts)}{flags}"


def _estimate(found: dict[str, Any]) -> Iterator[str]:
    if found["left_out"]:
        yield (
            "Answers not counted, which arrived after sampling, lack the calls that a rule needs "
            f"or were removed from review: {found['left_out']}"
        )
    if not found["estimate"] and (missing := found["missing_dimensions"]):
        yield f"No human-corrected estimate yet. Since the rubric changed, rated answers lack: {', '.join(missing)}."
        yield "Ask for only those with: evalhub review sample RUN --missing"
        return
    if not (estimate := found["estimate"]):
        needed = ", ".join(f"{count} {stratum}" for stratum, count in found["ratings_needed"].items())
        yield "No human-corrected estimate yet." + (
            f" It needs a random sample, with these rated: {needed}." if needed else ""
        )
        return
    score, rate, census = estimate["score"], estimate["pass_rate"], estimate["rated"] == estimate["total"]
    yield f"Human-corrected, from {estimate['rated']} rated of {estimate['total']} results"
    yield f"  Score      {score['value']:.3f}" + ("" if census else f" (95%: {figures.score_range(score['ci'])})")
    interval = "" if census else f" (95%: {figures.percent_range(rate['ci'])})"
    yield f"  Pass rate  {figures.percent(rate['value'])}{interval}"


def _reviewers(found: dict[str, Any]) -> Iterator[str]:
    yield f"\nAgreement between reviewers (95% intervals; weighted kappa should reach {found['kappa_threshold']})"
    for name, each in found["dimensions"].items():
        yield f"  {name}: {AGREEMENT_STATUSES[each['standing']]} (n = {each['n']})"
        if each["n"]:
            others = f"Fleiss {_kappa(each, 'fleiss')}, alpha {_kappa(each, 'alpha')}"
            yield f"    weighted kappa {_kappa(each, 'weighted_kappa')}, {others}"
        for pair in each["pairs"]:
            kappas = f"kappa {figures.score(pair['kappa'])}, weighted {figures.score(pair['weighted_kappa'])}"
            yield f"    {pair['a']} and {pair['b']}: {kappas} (n = {pair['n']})"
    if found["withheld"]:
        yield f"  Ratings waiting for another reviewer: {found['withheld']}"


def _judges(found: dict[str, Any]) -> Iterator[str]:
    if not (judge := found["judge"])["n"]:
        return
    yield f"\nAgreement between judges and reviewers (weighted kappa, mean over dimensions, n = {judge['n']})"
    for label, prefix in [
        ("Primary alone", "primary_"),
        ("With arbitration", ""),
        ("Calibrated", "calibrated_"),
        ("People themselves", "people_"),
    ]:
        yield f"  {label:<19}{_kappa(judge, f'{prefix}weighted_kappa')}"
    yield f"  {JUDGE_AGAINST_PEOPLE[found['judge_standing']]}"
    for name in found["judge_weak_on"]:
        yield f"  Below the threshold on {name}: {_kappa(found['dimensions'][name]['judge'], 'weighted_kappa')}"
    if source := found["source"]:
        before, after = (_kappa(source[when], "weighted_kappa") for when in ("before", "after"))
        yield f"  On the same {source['after']['n']} answers, {source['run']} had {before} and this run has {after}."
