import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from django.db import connection
from django.test import Client

from evalhub.cases.cases import active_cases, import_cases, set_status
from evalhub.common.files import rows_as_upload
from evalhub.core.messages import UserError
from evalhub.core.privacy.erased_records import ERASED
from evalhub.core.scoring.diff import diff_reports
from evalhub.live.intake import receive_traces
from evalhub.maintenance import erasing
from evalhub.maintenance.erasure import erase, preview_erasure
from evalhub.models import Case, Result, Run, Trace
from evalhub.monitoring.drift.judge_watch import start_check
from evalhub.projects.keys import create_key
from evalhub.runs.exports import trace_rows
from evalhub.runs.reports import report_of
from evalhub.runs.runs import rescore
from evalhub.runs.states import resume
from feedback import triage
from feedback.models import FeedbackEvent
from feedback.uploads import import_now
from reviews.items import queue_by_hand
from reviews.models import Rating, ReviewItem, Ruling
from reviews.ratings import rate
from tests.factories import JUDGED, answers, scored, scored_run, started_run
from tests.judge import DIMENSIONS, Raw, verdict
from tests.maintenance.stores import OTHER_WORD, PERSON, SECRET, complaints, contents, filled_project, places_of, talk


def scores():
    return [
        list(Result.objects.order_by("pk").values_list("verdict", "score", "levels", "causes", "tokens")),
        list(Rating.objects.values_list("levels", "first_levels")),
        list(Ruling.objects.values_list("levels")),
        list(FeedbackEvent.objects.order_by("pk").values_list("flagged", "bad_rating", "occurred_at", "case")),
        [report_of(run).summary for run in Run.objects.order_by("pk")],
    ]


def test_a_persons_words_leave_every_table_and_file_and_the_scores_stay(store):
    before, others_words = scores(), places_of(OTHER_WORD) & contents().keys()
    assert len(places_of(SECRET) & contents().keys()) == 18
    assert erase(store, [PERSON]).scrubbed
    assert places_of(SECRET) == places_of(PERSON) == set()
    assert scores() == before
    assert places_of(OTHER_WORD) >= others_words - {"feedback_topic"}  # which the tick makes again


def test_a_preview_counts_the_same_and_changes_nothing(store):
    before = contents()
    preview = preview_erasure(store, [PERSON])
    assert contents() == before
    assert (preview.traces, preview.feedback, preview.rejected_rows, len(preview.cases)) == (7, 4, 1, 6)
    assert erase(store, [PERSON]).model_copy(update={"scrubbed": None}) == preview


def test_the_same_id_in_another_project_is_left_alone(store, judge):
    filled_project(judge, "elsewhere", "vibraphone")
    before = places_of("vibraphone") & contents().keys()
    erase(store, [PERSON])
    assert places_of("vibraphone") >= before


def test_an_interrupted_erasure_can_be_repeated(store, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(erasing, "erase_events", lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            erase(store, [PERSON])
    erase(store, [PERSON])
    assert places_of(SECRET) == set()


@pytest.mark.skipif(connection.vendor != "sqlite", reason="only SQLite's file is rebuilt")
def test_an_erasure_says_when_a_reader_keeps_the_old_bytes_in_the_log(store, monkeypatch):
    monkeypatch.setattr("evalhub.maintenance.erasing.PATIENCE", 0)
    with closing(sqlite3.connect(connection.settings_dict["NAME"], isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM evalhub_trace").fetchall()
        assert not erase(store, [PERSON]).scrubbed
    assert erase(store, ["anyone"]).scrubbed
    assert places_of(SECRET) == set()


@pytest.mark.parametrize("user_ids", [[], [""], ["ann", " "]])
def test_an_empty_id_is_refused(project, user_ids):
    with pytest.raises(UserError, match="Give the user_id"):
        erase(project, user_ids)


def test_a_file_that_comes_again_does_not_bring_the_words_back(store):
    erase(store, [PERSON])
    job = import_now(store, rows_as_upload("again.jsonl", complaints(SECRET)[:3]))
    assert (job.duplicates, places_of(SECRET)) == (3, set())


def test_a_case_stays_if_the_team_wrote_it_or_someone_else_said_the_same(project):
    scored_run(project, answers(5), [{"case_id": "c1", "input": "Question 1?"}])
    scored_run(project, [answers(5)[0] | {"user_id": "7"}])
    asked = [("7", "Question 1?"), ("7", "Is it late?"), ("77", "Is it late?")]
    import_now(project, rows_as_upload("day", [{"user_id": who, "query": what, "rating": 2} for who, what in asked]))
    erasure = erase(project, ["7"])
    assert (erasure.traces, erasure.feedback, erasure.cases) == (1, 2, [])


def case_from(project, trace_id):
    return triage.draft_from_result(project, project.live_traces.get(external_id=trace_id).result)


def expire_all_but_cases(project):
    triage.accept(project, project.cases.all())
    erasing.erase_traces(project, project.traces.values_list("pk", flat=True))
    erasing.erase_events(project, project.feedback_events.values_list("pk", flat=True))


def from_a_live_trace(project):
    receive_traces(project, [talk(SECRET, trace_id="t", user_id=PERSON)])
    case_from(project, "t")


def from_a_trace_that_only_their_feedback_names(project):
    receive_traces(project, [talk(SECRET, trace_id="t")])
    case_from(project, "t")
    import_now(project, rows_as_upload("day", [{"user_id": PERSON, "trace_id": "t", "rating": 5}]))


def from_feedback(project):
    import_now(project, rows_as_upload("day", [{"user_id": PERSON, "query": SECRET, "rating": 2}]))


def from_nameless_feedback_on_their_trace(project):
    receive_traces(project, [talk("a", trace_id="t", user_id=PERSON)])
    import_now(project, rows_as_upload("day", [{"trace_id": "t", "query": SECRET, "rating": 2}]))


def from_an_answers_file(project):
    scored_run(project, [talk(SECRET, case_id="c", user_id=PERSON)])


@pytest.mark.parametrize(
    "make_a_case",
    [
        from_a_live_trace,
        from_a_trace_that_only_their_feedback_names,
        from_feedback,
        from_nameless_feedback_on_their_trace,
        from_an_answers_file,
    ],
)
def test_a_case_is_erased_after_retention_has_removed_the_text_that_it_came_from(
    transactional_db, project, make_a_case
):
    make_a_case(project)
    expire_all_but_cases(project)
    assert places_of(SECRET) & contents().keys() == {"evalhub_caseversion"}
    assert len(erase(project, [PERSON]).cases) == 1
    assert places_of(SECRET) == places_of("[user:") == set()


def test_a_case_stays_when_another_person_who_asked_the_same_is_erased(transactional_db, project):
    receive_traces(project, [talk(SECRET, trace_id=who, user_id=who) for who in ("ann", "bob")])
    case = case_from(project, "ann")
    assert erase(project, ["bob"]).cases == []
    assert erase(project, ["ann"]).cases == [case.case_id]


def test_a_case_that_two_people_said_is_erased_with_the_second(transactional_db, project):
    import_now(project, rows_as_upload("day", [{"user_id": who, "query": SECRET, "rating": 2} for who in "ab"]))
    assert erase(project, ["a"]).cases == []
    expire_all_but_cases(project)
    assert len(erase(project, ["b"]).cases) == 1


def test_an_id_that_matches_nothing_is_named(store):
    assert erase(store, [PERSON, "nobody"]).not_found == ["nobody"]
    logged = store.changes.count()
    assert (erase(store, [PERSON]).not_found, store.changes.count()) == ([PERSON], logged)


@pytest.mark.skipif(connection.vendor != "sqlite", reason="only SQLite's file is rebuilt")
def test_an_erasure_waits_until_the_log_can_be_emptied(store, monkeypatch):
    monkeypatch.setattr("evalhub.maintenance.erasing.ATTEMPT_MS", 1)
    with closing(sqlite3.connect(connection.settings_dict["NAME"], isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT count(*) FROM evalhub_trace").fetchall()
        monkeypatch.setattr("time.sleep", lambda _: reader.rollback())
        assert erase(store, [PERSON]).scrubbed


def test_a_case_file_can_say_whose_words_a_case_holds(project):
    scored_run(project, [{"case_id": "c1", "final_answer": "Yes."}], [{"case_id": "c1", "input": "Hi", "user_id": 7}])
    assert erase(project, ["7"]).cases == ["c1"]


def test_an_erased_case_is_not_run_until_a_file_brings_it_anew(store):
    suite = store.suites.get(name="complaints")
    record = suite.cases.get().record
    erase(store, [PERSON])
    set_status(suite.cases.all(), Case.Status.ACTIVE)
    assert (suite.cases.get().status, list(active_cases(suite))) == ("retired", [])
    import_cases(store, [record], "complaints")
    assert active_cases(suite).get().record.input == record.input


def test_an_erased_trace_is_never_judged_again(store, judge):
    erase(store, [PERSON])
    judge.requests.clear()
    other_judge = store.config.overlaid({"models": {"primary_judge": "another"}})
    again = scored(rescore(store.runs.get(name="replayed"), other_judge))
    assert [result.verdict for result in again.results.order_by("pk")] == ["unscored", "unscored", "pass"]
    assert len(judge.requests) == 1
    with pytest.raises(UserError, match="erased"):
        rescore(store.runs.get(name="complaints"), other_judge)


def test_exported_blanks_are_not_taken_for_answers(store):
    erase(store, [PERSON])
    run = scored_run(store, list(trace_rows(store, store.runs.get(name="replayed"))))
    assert [result.verdict for result in run.results.order_by("pk")] == ["unscored", "unscored", "pass"]


def test_the_judge_watch_passes_over_erased_traces(project, judge):
    run = scored_run(project, [trace | {"user_id": trace["case_id"]} for trace in answers(5, 5, 5)], config=JUDGED)
    erase(project, ["c1"])
    watch = start_check(scored_run(project, answers(5, 5, 5), config=JUDGED), in_reach=True).spot_check
    assert (watch.source, sorted(result.case_id for result in watch.results.all())) == (run, ["c2", "c3"])


def test_resuming_does_not_take_an_erased_results_score_away(project, judge):
    judge.reply = lambda request: Raw(200, "no verdict")
    run = scored_run(project, [talk(SECRET, case_id="c", user_id="u", forbidden_tools=["find"])], config=JUDGED)
    erase(project, ["u"])
    resume(run, run.config)
    assert scored(run).results.get().verdict == "fail"


def test_a_reply_in_flight_during_an_erasure_is_not_kept(transactional_db, project, judge):
    def reply_after_erasure(request):
        erase(project, ["u"])
        connection.close()
        return verdict().replace("Scripted.", SECRET)

    judge.reply = reply_after_erasure
    run = scored(started_run(project, [talk(SECRET, case_id="c", user_id="u")], config=JUDGED))
    assert (run.status, run.results.get().verdict, places_of(SECRET)) == ("finished", "unscored", set())


def test_an_erased_trace_leaves_the_review_queue_for_good(store):
    erase(store, [PERSON])
    assert [item.trace.erased for item in ReviewItem.objects.waiting()] == [False]
    result = store.live_traces.get(external_id="named").result
    with pytest.raises(UserError, match="erased"):
        queue_by_hand(result)
    with pytest.raises(UserError, match="erased"):
        rate(result.trace.review_items.get(), store.memberships.first().user, dict.fromkeys(DIMENSIONS, 1))


def test_a_diff_does_not_blame_the_agent_for_blanks(project):
    cases = [{"case_id": "c", "input": "Where is it?", "required_tools": ["find"]}]
    runs = [scored_run(project, [talk("a", case_id="c", user_id=user)], cases) for user in "uv"]
    erase(project, ["u"])
    assert Trace.objects.first().record.calls[0].arguments == ERASED
    assert list(diff_reports(*map(report_of, runs))) == []


def test_an_import_under_way_holds_an_erasure_up(store):
    store.feedback_imports.filter(status="finished").update(status="running")
    with pytest.raises(UserError, match="being imported"):
        erase(store, [PERSON])


def test_the_api_erases_in_its_keys_project(store):
    api = Client(headers={"Authorization": f"Bearer {create_key(store, 'tests', admin=True)}"})
    assert api.post("/api/v1/erasures", {"user_ids": [PERSON]}, "application/json").json()["traces"] == 7
    assert places_of(SECRET) == set()


def test_a_key_for_ci_may_not_erase(project, api):
    refused = api.post("/api/v1/erasures", {"user_ids": [PERSON]}, "application/json")
    assert (refused.status_code, "--admin" in refused.text) == (403, True)


def test_the_command_only_counts_until_it_is_told_yes(evalhub, tmp_path):
    (tmp_path / "t.jsonl").write_bytes(rows_as_upload("t", [talk(SECRET, case_id="c", user_id="u")]).data)
    evalhub("run", "--traces", "t.jsonl")
    assert evalhub.json("erase", "u", expect=3)["cases"] == ["c"]
    assert evalhub.json("erase", "u", "--yes")["traces"] == 1
    again = evalhub("erase", "u", "--yes").stdout
    assert "Nothing in this project has the user_id u" in again
    assert "Erased" not in again
    files = filter(Path.is_file, (tmp_path / "home").rglob("*"))
    assert not [file for file in files if SECRET.encode() in file.read_bytes()]
