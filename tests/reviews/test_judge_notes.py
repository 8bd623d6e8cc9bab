import json
import re

import pytest

from evalhub.common.conflicts import version_of
from evalhub.core.messages import UserError
from evalhub.core.privacy.quotes import quote_in
from evalhub.projects.projects import change_settings
from evalhub.runs.states import pin_baseline
from reviews.blindness import has_seen
from reviews.disagreements import is_held_out, read_disagreements
from reviews.models import NotesTrial
from reviews.notes_trials import adopt, dimension_named, outcome_of, start_trial
from reviews.periodic import run_periodic
from tests.factories import JUDGED, client_for, scored, scored_run, url
from tests.judge import DIMENSIONS, Raw, verdict
from tests.reviews.people import load, row

CASES = range(1, 49)
GENERAL = "A guess deserves the lowest level."


def guesses(n):
    return n % 3 == 0


def level(n):
    return 4 + n % 2


def scripted(request):
    """It misses guesses, unless its notes give the general rule or name this answer's topic."""
    system, document = (each["content"] for each in request["messages"])
    if system.startswith("You improve"):
        return json.dumps({"notes": GENERAL})
    n = int(re.search(r"topic (\d+)", document)[1])
    caught = guesses(n) and (GENERAL in system or f"#{n}:" in system)
    return verdict(level(n), accuracy=1 if caught else level(n))


def rated_run(project, **options):
    traces = [
        {"case_id": f"c{n}", "input": f"Where is my parcel of topic {n}?", "final_answer": f"Answer {n}."}
        for n in CASES
    ]
    cases = [{key: trace[key] for key in ("case_id", "input")} for trace in traces]
    run = scored_run(project, traces, cases, **options)
    given = {n: [1 if guesses(n) else level(n), *[level(n)] * 4] for n in CASES}
    load(run, *(f"c{n},{name},{','.join(map(str, given[n]))},Note {n}." for n in CASES for name in ("ann", "bo")))
    return run


@pytest.fixture
def taught(project, judge):
    judge.reply = scripted
    change_settings(project, JUDGED)
    return rated_run(project, suite="shop")


def accuracy(config):
    return dimension_named(config, "accuracy")


def tried(run, notes, name="accuracy"):
    trial = start_trial(run, dimension_named(run.config, name), notes)
    scored(trial.run)
    return trial


def page_of(run):
    return url("reviews:improve_judge", run.project, run.pk) + "?dimension=accuracy"


def test_notes_that_only_memorise_the_disagreements_do_not_look_better(taught, judge):
    dimension = accuracy(taught.config)
    read = [each.result.case_id[1:] for each in read_disagreements(taught, dimension).disagreements]
    memorised = " ".join(f"#{n}: lowest." for n in read)
    for n in read:  # they do mend every answer that was read
        asked = {"messages": [{"content": memorised}, {"content": f"topic {n}"}]}
        assert json.loads(scripted(asked))["accuracy"]["score"] == 1

    outcome = outcome_of(tried(taught, memorised), taught, dimension)
    assert len(read) > 3
    assert (outcome.verdict, outcome.kappa.change.value, outcome.changed) == ("close", 0, [])

    outcome = outcome_of(tried(taught, GENERAL), taught, dimension)
    assert (outcome.verdict, outcome.kappa.after.value) == ("better", 1)
    assert outcome.kappa.change.interval[0] > 0
    assert {each.case for each in outcome.changed} == {f"c{n}" for n in CASES if guesses(n) and is_held_out(f"c{n}")}


def test_a_lead_reads_drafts_tries_and_adopts(project, taught, judge, lead):
    pin_baseline(taught)
    client, path = client_for(lead), page_of(taught)
    assert path in client.get(url("reviews:judges", project, taught.pk)).text
    page = client.post(path, {"draft": "1"}).text
    sent = judge.requests[-1]["messages"][-1]["content"]
    assert GENERAL in page
    assert "Scripted." in page
    for n in CASES:
        is_read = guesses(n) and not is_held_out(f"c{n}")
        assert [f"Note {n}." in page, f"topic {n}?" in page, f"topic {n}?" in sent] == [is_read] * 3
        assert not is_read or has_seen(lead, taught.results.get(version__case__case_id=f"c{n}").trace_id)

    assert "has not finished" in client.post(path, {"notes": GENERAL}, follow=True).text
    trial = scored(NotesTrial.objects.get().run)
    assert all(is_held_out(result.case_id) for result in trial.results.all())
    assert "agree better" in client.get(page_of(trial), follow=True).text
    project.refresh_from_db()
    assert not accuracy(project.config).judge_notes

    page = client.post(url("reviews:adopt_notes", project, trial.pk), {"version": version_of("")}, follow=True).text
    assert "Adopted" in page
    project.refresh_from_db()
    assert accuracy(project.config).judge_notes == GENERAL
    rescored = scored(taught.rescores.get(partial=False))
    run_periodic()
    assert project.suites.get(name="shop").baseline == rescored
    assert rescored.rubric == taught.rubric
    assert rescored.scorecard == rated_run(project, suite="shop").scorecard


def test_a_suite_with_its_own_rubric_gets_the_notes_and_no_other_baseline_is_rescored(project, taught):
    pin_baseline(taught)
    change_settings(project, {"suites": {"own": {"dimensions": dict.fromkeys(DIMENSIONS, 1)}}})
    pin_baseline(own := rated_run(project, suite="own"))
    [rescored] = adopt(tried(own, GENERAL), project)
    assert (rescored.source, accuracy(rescored.config).judge_notes) == (own, GENERAL)
    assert [accuracy(project.config.for_suite(name)).judge_notes for name in ("own", "shop")] == [GENERAL, ""]


def test_two_adoptions_in_a_row_end_in_a_baseline_with_both(project, taught):
    pin_baseline(taught)
    for trial in [tried(taught, GENERAL), tried(taught, "Be brief.", "format")]:
        scored(*adopt(trial, project))
    run_periodic()
    assert project.suites.get(name="shop").baseline.config.dimensions == project.config.dimensions


def test_adopting_undoes_no_newer_edit(project, taught, lead):
    trial = tried(taught, GENERAL)
    change_settings(project, {"dimensions": {"accuracy": {"judge_notes": "Newer."}}})
    client_for(lead).post(url("reviews:adopt_notes", project, trial.run_id), {"version": version_of("")})
    project.refresh_from_db()
    assert accuracy(project.config).judge_notes == "Newer."
    change_settings(project, {"dimensions": {"accuracy": {"description": "Something else."}}})
    with pytest.raises(UserError, match="has changed"):
        adopt(trial, project)


def test_notes_that_quote_a_customer_are_never_stored(taught, judge, lead):
    client, quoting = client_for(lead), "If asked WHERE is my parcel, of topic 3, give 1."
    assert "repeat a conversation" in client.post(page_of(taught), {"notes": quoting}).text
    assert "personal data" in client.post(page_of(taught), {"notes": "Trust li@example.com."}).text
    judge.reply = lambda request: json.dumps({"notes": quoting})
    assert "repeat a conversation" in client.post(page_of(taught), {"draft": "1"}).text
    judge.reply = lambda request: "No."
    page = client.post(page_of(taught), {"draft": "1", "notes": "Half written"}).text
    assert "held no notes" in page
    assert "Half written" in page
    assert not taught.rescores.exists()


def test_a_trial_with_unscored_answers_has_no_conclusion(taught, judge):
    n = next(n for n in CASES if is_held_out(f"c{n}"))
    judge.reply = lambda request: Raw(400, "No") if f"topic {n}?" in str(request) else scripted(request)
    outcome = outcome_of(tried(taught, GENERAL), taught, accuracy(taught.config))
    assert (outcome.verdict, outcome.unscored) == ("unscored", 1)


def test_ratings_stay_hidden_until_their_item_is_complete(project, run):
    load(run, *(row(f"c{n}", "ann", 3, "Hidden") for n in range(1, 5)))
    reading = read_disagreements(run, accuracy(run.config))
    assert (reading.disagreements, reading.withheld > 0) == ([], True)
    with pytest.raises(UserError, match="A trial needs 10"):
        start_trial(run, accuracy(run.config), GENERAL)


@pytest.mark.parametrize(
    ("notes", "quote"),
    [
        ("Fail “my blue kettle never arrived last week”.", "my blue kettle never arrived last"),
        ("像“我上周买的蓝色水壶还没有到”这样的问题要给低分。", "我上周买的蓝色水壶还"),
        ("Order ＡＢ-１２３４５ was late.", "ab-12345"),
        ("Be kind to Mara Quist.", "Mara Quist"),
        ("“Cancel my lease” needs a warning.", "cancel my lease"),
        ("Thanks is no answer. A kettle that never arrived needs a date within 30 days.", None),
        ("没有给出送达日期的回答要给低分。", None),
    ],
)
def test_what_counts_as_a_quote(notes, quote):
    messages = [
        "I am Mara Quist and my blue kettle never arrived last week.",
        "你好，我上周买的蓝色水壶还没有到，怎么办？",
        "Cancel my lease!",
        "Thanks",
    ]
    assert quote_in(notes, messages, ["AB-12345", "30 days"]) == quote
