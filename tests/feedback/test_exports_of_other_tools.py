import random

import pytest

from feedback.exports import feedback_rows
from tests.shared import shared

FAULTS = shared("data/faults/feedback")
EVENTS = {"asked": "ask", "retried": ["again"], "completed": "done", "left": "bye", "rated": "vote"}


def picked(project, *names):
    return sorted(tuple(row[name] for name in names) for row in feedback_rows(project))


def raw(conversation, second, event, **more):
    when = f"2026-05-24 09:00:{second:02}"
    return {"id": f"{conversation}{second}", "conversation_id": conversation, "timestamp": when, "event": event, **more}


def test_raw_events_give_the_same_signals_in_any_order_and_any_files(project, load):
    rows = [
        *(raw("a", 0, "ask", query="First"), raw("a", 4, "ask", query="Second"), raw("a", 30, "done")),
        *(raw("a", second, "again") for second in (5, 6, 7)),
        *(raw("b", 0, "ask", query="Gone"), raw("b", 2, "bye")),
        *(raw("c", 0, "ask", query="Open"), raw("c", 1, "vote", rating="down"), raw("c", 2, "vote", rating="up")),
        raw("c", 3, "$pageview"),
    ]
    random.Random(1).shuffle(rows)
    jobs = [load(part, events=EVENTS) for part in (rows[:8], rows[4:], rows)]
    assert (sum(job.new for job in jobs), jobs[-1].duplicates, jobs[-1].ignored) == (11, 11, 1)
    assert picked(project, "id", "query", "retry_count", "dwell_time", "task_completion", "reasons") == [
        ("a", "First", 3, None, True, ["retries"]),
        ("b", "Gone", 0, 2, False, ["short_dwell", "unfinished"]),
        ("c", "Open", 0, None, None, []),
    ]
    assert sorted(case.record.input for case in project.cases.all()) == ["First", "Gone"]


def test_what_a_source_does_not_record_stays_unknown(project, load):
    load([raw("a", 0, "ask", query="A"), raw("a", 9, "bye")], events={"asked": "ask", "left": "bye"})
    assert picked(project, "retry_count", "task_completion", "dwell_time") == [(None, None, 9)]


def test_a_conversation_with_no_question_survives_an_export(project, load):
    load([raw("a", 9, "bye")], events=EVENTS)
    rows = list(feedback_rows(project))
    project.feedback_events.all().delete()
    load(rows)
    assert list(feedback_rows(project)) == rows != []


def test_posthog(project, load):
    def event(uuid, name, **properties):
        return {"uuid": uuid, "event": name, "distinct_id": "u", "timestamp": "2026-05-24", "properties": properties}

    metric = {"$ai_trace_id": "t", "$ai_metric_name": "user_rating", "$ai_metric_value": "2"}
    rows = [event("1", "chat", prompt="A", retry_count=3), event("2", "$pageview"), event("3", "$ai_metric", **metric)]
    rows.append(event("4", "$ai_metric", **metric | {"$ai_metric_name": "latency"}))
    assert load(rows, columns={"query": "properties.prompt"}).ignored == 2
    assert picked(project, "id", "query", "trace_id", "reasons") == [
        ("1", "A", None, ["retries"]),
        ("3", None, "t", ["bad_rating"]),
    ]


def test_amplitude_times_are_in_utc_and_sessions_belong_to_a_user(project, load):
    project.config = project.config.overlaid({"project": {"time_zone": "Asia/Shanghai"}})
    project.save()
    row = {"event_type": "ask", "event_time": "2026-05-24 16:30:00.000000", "event_properties": {"query": "A"}}
    rows = [row | {"uuid": n, "amplitude_id": n, "session_id": session} for n, session in enumerate([7, 7, -1], 1)]
    assert load(rows, events=EVENTS).rejected == 1
    assert picked(project, "id", "timestamp") == [(key, "2026-05-25T00:30:00+08:00") for key in ("1-7", "2-7")]


def test_mixpanel(project, load):
    properties = {"$insert_id": "i", "distinct_id": "u", "time": 1779613500, "query": "A", "rating": 2}
    load([{"event": "rated", "properties": properties}])
    assert picked(project, "id", "user_id", "timestamp", "rating") == [("i", "u", "2026-05-24T09:05:00+00:00", 2)]


def test_langfuse_keeps_the_latest_score_and_leaves_out_model_judges(project, load):
    load(
        "id,trace_id,name,value,string_value,data_type,source,updated_at\n"
        "1,t,helpful,0,False,BOOLEAN,API,2026-05-24 10:00:00\n"
        "1,t,helpful,1,True,BOOLEAN,API,2026-05-24 09:00:00\n"
        "2,t,judge,0.1,,NUMERIC,EVAL,\n"
        "3,t,mood,0,好评,CATEGORICAL,API,\n"
    )
    subject = {"kind": "trace", "id": "u"}
    load([{"id": "4", "name": "stars", "value": 4, "dataType": "NUMERIC", "source": "API", "subject": subject}])
    assert picked(project, "id", "trace_id", "rating") == [("1", "t", "down"), ("3", "t", "up"), ("4", "u", 4)]


@pytest.mark.parametrize(
    ("name", "rating"),
    [
        ("thumbs_down", "down"),
        ("disliked", "down"),
        ("thumbs_up_down", "up"),
        ("time_to_start", None),
        ("hallucination", None),
    ],
)
def test_a_metric_is_a_rating_only_as_its_name_allows(project, load, name, rating):
    metric = {"$ai_trace_id": "t", "$ai_metric_name": name, "$ai_metric_value": "true"}
    load([{"uuid": "1", "event": "$ai_metric", "distinct_id": "u", "properties": metric}])
    load([{"id": "2", "trace_id": "t", "name": name, "value": 1, "data_type": "BOOLEAN", "source": "API"}])
    assert picked(project, "rating") == [(rating,)] * (2 if rating else 0)


def test_times_to_the_minute_give_no_dwell_of_zero(project, load):
    load([raw("a", 0, "ask", query="A"), raw("a", 0, "bye", id="last")], events=EVENTS)
    assert picked(project, "dwell_time") == [(None,)]


def test_a_posthog_survey_is_one_thumb_with_its_comment(project, load):
    job = load(FAULTS / "posthog-survey.jsonl", columns={"id": "uuid"})
    assert (job.flagged, load(FAULTS / "posthog-survey.jsonl").new) == (1, 0)
    assert picked(project, "trace_id", "rating", "comment") == [
        ("t1", "down", "It quoted the wrong order"),
        ("t2", "up", None),
    ]


def test_a_survey_s_score_is_not_taken_for_a_thumb(load):
    answer = {"$ai_trace_id": "t", "$survey_response_0194": 4}
    rows = [{"uuid": str(n), "event": "survey sent", "distinct_id": "u", "properties": answer} for n in (7, 8)]
    assert "not a thumb" in str(load(rows).problem)
    assert load(rows, columns={"rating": "properties.$survey_response_0194"}).new == 2


def test_langfuse_scores_that_programs_send_are_left_out_by_name(project, load):
    job = load(FAULTS / "langfuse-scores.jsonl")
    assert (job.flagged, picked(project, "id")) == (1, [("s1",), ("s4",)])
    assert "contains_pii, faithfulness, output" in str(job.notes[0])
    assert load(FAULTS / "langfuse-scores.jsonl", scores=["contains_pii"]).new == 1


def test_dify(project, load):
    assert load(FAULTS / "dify.csv").flagged == 2
    assert picked(project, "id", "user_id", "comment", "answer")[0] == ("f-0", "u-0", "No help", "I cannot say.")
