import re
from datetime import timedelta
from itertools import product

import pytest
from django.urls import NoReverseMatch, URLResolver, get_resolver, reverse
from django.utils import timezone

from evalhub.core.messages import message, some_of
from evalhub.live.intake import receive_traces
from evalhub.models import Case
from evalhub.models.alerts import Alert
from evalhub.monitoring.timeline import timeline_of
from evalhub.projects.projects import change_settings
from reviews.agreement import agreement_of
from reviews.exports import rating_rows
from reviews.items import queue_by_hand
from reviews.models import Rating, ResultView
from reviews.ratings import rate
from reviews.sampling import draw_sample
from tests import traffic
from tests.factories import JUDGED, answers, client_for, scored_run, url
from tests.reviews.people import levels, posted, rate_next, take

SECRET = "the-secret-note"


def routes(resolver=None, namespace=""):
    for pattern in (resolver or get_resolver()).url_patterns:
        if isinstance(pattern, URLResolver):
            yield from routes(pattern, f"{pattern.namespace}:" if pattern.namespace else namespace)
        elif pattern.name:
            yield namespace + pattern.name, list(pattern.pattern.converters)


def addresses(project, ids):
    """Every named URL, with every id that might mean something to it."""
    values = {"kind": ["cases", "traces", "results", "ratings", "preferences", "feedback"], "format": ["jsonl", "csv"]}
    for name, parameters in routes():
        for chosen, slug in product(product(*(values.get(p, ids) for p in parameters)), [{}, {"slug": project.slug}]):
            try:
                yield reverse(name, kwargs=dict(zip(parameters, chosen, strict=True)) | slug)
            except NoReverseMatch:
                continue


def body(response):
    return (b"".join(response.streaming_content) if response.streaming else response.content).decode(errors="replace")


def test_a_note_is_nowhere_until_its_item_is_complete(project, judge, reviewer, second, lead, api):
    run = scored_run(project, answers(2), config=JUDGED)
    batch = draw_sample(run)
    item = rate_next(project, reviewer, note=SECRET)
    assert take(project, second) == item
    ids = {item.pk, run.pk, batch.pk, run.rubric_id, item.version.case_id, run.results.get().pk}
    paths = set(addresses(project, ids))

    def showing(client):
        return {path for path in paths if SECRET in body(client.get(path))}

    assert showing(client_for(second)) == showing(client_for(lead)) == showing(api) == set()
    assert api.get("/api/v1/exports/ratings")["X-EvalHub-Withheld"] == "1"
    rate(item, second, levels(4))
    assert showing(client_for(second)) == set()
    assert {url("reviews:item", project, item.pk), run.results.get().get_absolute_url()} <= showing(client_for(lead))
    assert "/api/v1/exports/ratings" in showing(api)


def test_the_workbench_shows_no_score_stratum_run_or_model(project, judge, reviewer):
    traces = [answers(1)[0] | {"model": "agent-v7"}]
    draw_sample(scored_run(project, traces, config=JUDGED, name="release-candidate"))
    page = client_for(reviewer).post(url("reviews:next", project), follow=True).text
    assert "Answer 1 at level 1." in page
    assert not re.search(r"agent-v7|release-candidate|Scripted\.|Failed|stratum|checked", page)


def test_a_reviewer_cannot_open_or_rate_an_item_that_is_not_theirs(project, run, reviewer, second, lead):
    batch = draw_sample(run)
    batch.reviewers.set([reviewer, lead])
    path, client = url("reviews:rate_item", project, batch.members.first().item_id), client_for(second)
    assert client.get(path).status_code == 404
    assert "Question" not in client.post(path, {}, follow=True).text
    client.post(path, posted(3))
    assert not Rating.objects.exists()


def test_a_rating_after_opening_the_result_is_left_out_of_agreement(project, run, reviewer, lead):
    batch = draw_sample(run)
    client_for(lead).get(run.results.first().get_absolute_url())
    for member, user in product(batch.members.all(), [reviewer, lead]):
        rate(member.item, user, levels(3))
    assert Rating.objects.get(blind=False).reviewer == lead
    assert agreement_of(run.rubric, run)["accuracy"].n == 3


def test_a_slip_can_be_mended_but_second_thoughts_leave_agreement_alone(project, run, reviewer, second):
    item = queue_by_hand(run.results.first())
    rate(item, reviewer, levels(1), at=timezone.now() - timedelta(hours=1))
    rate(item, second, levels(2))
    rate(item, second, levels(3))
    rate(item, reviewer, levels(3))
    given = [(rating.first_levels["format"], rating.levels["format"]) for rating in item.ratings.all()]
    assert given == [(1, 3), (3, 3)]


def test_the_case_timeline_and_the_export_count_what_they_withhold(project, run, reviewer, lead):
    rate(queue_by_hand(run.results.first()), reviewer, levels(3))
    case = Case.objects.get(case_id="c1")
    for_lead, for_reviewer = timeline_of(case, lead), timeline_of(case, reviewer)
    assert (for_lead.ratings, for_lead.withheld) == (0, 1)
    assert (for_reviewer.ratings, for_reviewer.withheld) == (1, 0)
    rows, withheld = rating_rows(project)
    assert (list(rows), withheld) == ([], 1)


@pytest.mark.parametrize(
    ("page", "seen"),
    [
        ("run", {"c1", "c2", "c3", "c4"}),
        ("filtered run", {"c1", "c2"}),
        ("case", {"c1"}),
        ("compare", {"c1"}),
        ("export", {"c1", "c2", "c3", "c4"}),
        ("cases", set()),
        ("sample", set()),
    ],
)
def test_a_lead_is_not_blind_to_what_any_page_has_shown(project, run, lead, page, seen):
    later = scored_run(project, answers(5, 2, 4, 5), config=JUDGED)
    paths = {
        "run": run.get_absolute_url(),
        "filtered run": f"{run.get_absolute_url()}?verdict=fail",
        "case": Case.objects.get(case_id="c1").get_absolute_url(),
        "compare": url("compare", project, later.pk),
        "export": f"{url('export', project, 'results', 'csv')}?run={run.pk}",
        "cases": url("cases", project),
        "sample": url("reviews:sample", project, run.pk),
    }
    assert client_for(lead).get(paths[page]).status_code == 200
    for member in draw_sample(run).members.all():
        rate(member.item, lead, levels(3))
    assert {rating.item.label for rating in Rating.objects.filter(blind=False)} == seen


def test_the_list_of_live_traces_shows_verdicts_too(project, lead):
    change_settings(project, traffic.NEEDS_ORDER)
    receive_traces(project, [traffic.row("one")])
    run = traffic.rested(project.runs.get())
    client_for(lead).get(url("traces", project))
    rate(queue_by_hand(run.results.get()), lead, levels(3))
    assert not Rating.objects.get().blind


@pytest.mark.parametrize(
    ("page", "seen"), [("run_gate", {"c1", "c2", "c3"}), ("alerts", {"c1", "c2", "c3"}), ("feedback:health", {"c4"})]
)
def test_a_page_that_names_how_a_case_did_shows_that_runs_answer(project, judge, lead, page, seen):
    cases = [{"case_id": f"c{n}", "input": "?", "risk_level": "high" if n == 1 else "low"} for n in range(1, 5)]
    scored_run(project, answers(5, 5, 5, 4), cases, config=JUDGED)
    run = scored_run(project, answers(1, 2, 2, 5), cases, config=JUDGED)
    change_settings(project, {"thresholds": {"high_risk_failures": 0}})
    Case.objects.filter(case_id="c4").update(origin=Case.Origin.FEEDBACK)
    evidence = [
        message("alert.newly_failing", cases=some_of(["c1", "c2", "c4"], most=2)),
        message("drift.cases_that_fell", cases=["c3"]),
    ]
    project.alerts.create(kind=Alert.Kind.DRIFT, subject="fall", headline=evidence[1], evidence=evidence)
    text = client_for(lead).get(url(page, project, *[run.pk] * (page == "run_gate"))).text
    assert page != "run_gate" or "See c1, c2, c3." in text
    answered = {result.trace_id: result.case_id for result in run.results.all()}
    assert {answered.get(sighting.trace_id) for sighting in ResultView.objects.all()} == seen
