import threading
import time
from collections import Counter

import pytest

from evalhub.models import JudgeCall, Result
from evalhub.runs.reports import progress_of
from evalhub.runs.results import save_outcomes, summary_of
from evalhub.runs.states import resume
from tests.factories import ARBITRATED, JUDGED, answers, scored, scored_run
from tests.judge import Judge, Raw, by_answer, verdict

KEY = "sk-secret-of-the-server"


def in_turn(*replies):
    waiting = list(replies)
    return lambda request: waiting.pop(0) if waiting else verdict()


def error(status, message, **headers):
    return Raw(status, {"error": {"message": message}}, headers)


def test_every_attempt_is_kept(project, judge):
    judge.reply = in_turn(error(503, "Busy"), "Looks fine to me.")
    result = scored_run(project, answers(5), config=JUDGED).results.get()

    busy, prose, good = [call.attempt for call in result.judge_calls.all()]
    assert result.verdict == "pass"
    assert ("Busy" in busy.raw, busy.billed) == (True, False)
    assert (prose.raw, prose.billed) == ("Looks fine to me.", True)
    assert (good.served_model, good.usage.input, good.marks[0].reason) == ("judge-served", 1000, "Scripted.")


def test_retries_are_bounded(project, judge):
    judge.reply = lambda request: error(500, "Down")
    run = scored_run(project, answers(5), config=JUDGED | {"channel": {"max_retries": 2}})
    assert (len(judge.requests), run.status, summary_of(run).unscored) == (3, "finished", 1)


def test_retry_after_is_honoured(project, judge):
    times = []
    first = in_turn(error(429, "Slow down", **{"Retry-After": "1"}))
    judge.reply = lambda request: times.append(time.monotonic()) or first(request)

    assert summary_of(scored_run(project, answers(5), config=JUDGED)).passed == 1
    assert times[1] - times[0] >= 1


def test_no_more_calls_fly_than_the_concurrency(project, judge):
    three_at_once, flying, seen = threading.Barrier(3, timeout=20), [], []

    def reply(request):
        flying.append(request)
        seen.append(len(flying))
        three_at_once.wait()
        flying.pop()
        return verdict()

    judge.reply = reply
    assert (
        summary_of(scored_run(project, answers(*[5] * 12), config=JUDGED | {"evaluation": {"concurrency": 3}})).passed
        == 12
    )
    assert max(seen) == 3


def test_a_rate_limit_lowers_the_concurrency_and_loses_nothing(project, judge):
    places = threading.Semaphore(1)

    def reply(request):
        if not places.acquire(blocking=False):
            return error(429, "Too many at once")
        time.sleep(0.01)
        places.release()
        return verdict()

    judge.reply = reply
    assert summary_of(scored_run(project, answers(*[5] * 40), config=JUDGED)).passed == 40


def test_the_time_limit_covers_the_whole_call(project, judge):
    never = threading.Event()
    judge.reply = lambda request: never.wait(20)
    run = scored_run(project, answers(5), config=JUDGED | {"channel": {"timeout": 0.2, "max_retries": 0}})
    never.set()
    assert "within 0.2 seconds" in str(run.results.get().reasons[0])


@pytest.mark.parametrize(
    ("rejected", "complaint"),
    [("temperature", "temperature is not supported"), ("response_format", "Bad json_schema"), ("temperature", "No.")],
)
def test_a_rejected_parameter_is_dropped_and_remembered(project, judge, rejected, complaint):
    judge.reply = lambda request: error(400, complaint) if rejected in request else verdict()
    config = JUDGED | {"evaluation": {"concurrency": 1}, "channel": {"max_retries": 0}}

    assert summary_of(scored_run(project, answers(5, 5, 5), config=config)).passed == 3
    assert [rejected in request for request in judge.requests[-4:]] == [True, False, False, False]


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (error(401, f"Incorrect key {KEY}"), "rejected the key in OPENAI_API_KEY"),
        (Raw(429, {"error": {"code": "insufficient_quota"}}), "quota"),
        (Raw(400, {"error": {"type": "budget_exceeded"}}), "quota"),
        (Raw(400, [{"error": {"message": "API key not valid."}}]), "OPENAI_API_KEY"),
        (error(404, "The model `judge` does not exist"), "does not know the model judge"),
        (error(429, "Later", **{"Retry-After": "7200"}), "120 minutes"),
    ],
)
def test_a_dead_channel_pauses_the_run_until_it_is_mended(project, judge, monkeypatch, reply, words):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    judge.reply = lambda request: reply
    run = scored_run(project, answers(*[5] * 60), config=JUDGED)

    assert run.status == "paused"
    assert words in str(run.status_reason)
    assert len(judge.requests) < 20
    assert not JudgeCall.objects.filter(attempt__contains=KEY).exists()

    judge.reply = by_answer
    resume(run, project.config)
    assert (scored(run).status, summary_of(run).passed) == ("finished", 60)


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("OPENAI_BASE_URL", "", "Set OPENAI_BASE_URL"),
        ("OPENAI_BASE_URL", "localhost/v1", "starts with http"),
        ("OPENAI_BASE_URL", "{root}", "usually ends with /v1"),
        ("OPENAI_BASE_URL", "{root}/v1/v1", "a single /v1"),
        ("OPENAI_API_KEY", " sk-padded ", "contains spaces"),
    ],
)
def test_a_wrong_setting_is_named(project, judge, monkeypatch, variable, value, words):
    monkeypatch.setenv(variable, value.format(root=judge.url.removesuffix("/v1")))
    assert words in str(scored_run(project, answers(*[5] * 8), config=JUDGED).status_reason)


def test_a_retry_asks_only_for_the_unscored(project, judge):
    judge.reply = lambda request: "No idea." if "level 2" in str(request) else verdict()
    run = scored_run(project, answers(5, 2, 5), config=JUDGED | {"channel": {"max_retries": 0}})
    assert (summary_of(run).pass_rate, summary_of(run).unscored, progress_of(run).retryable) == (1, 1, 1)

    judge.reply, judge.requests = by_answer, []
    resume(run, project.config)
    assert (summary_of(scored(run)).failed, len(judge.requests)) == (1, 1)


def test_the_arbiter_can_be_at_another_provider(project, judge, monkeypatch):
    with Judge() as other:
        monkeypatch.setenv("OPENAI_API_KEY", "first-key")
        monkeypatch.setenv("EVALHUB_CHANNEL_OTHER_BASE_URL", other.url)
        monkeypatch.setenv("EVALHUB_CHANNEL_OTHER_API_KEY", "second-key")
        scored_run(project, answers(2), config={"models": ARBITRATED["models"] | {"arbiter_channel": "other"}})
        other.shutdown()
    assert (judge.keys, other.keys) == (["Bearer first-key"], ["Bearer second-key"])
    assert judge.requests[0]["messages"] == other.requests[0]["messages"]


def test_an_unchanged_question_is_not_paid_for_twice(project, judge):
    scored_run(project, answers(5, 2), config=ARBITRATED)
    again = scored_run(project, answers(5, 2, 4), config=ARBITRATED)
    assert Counter(request["model"] for request in judge.requests) == {"judge": 3, "arbiter": 1}
    assert (summary_of(again).passed, summary_of(again).arbitrated) == (2, 1)

    scored_run(project, answers(5), config=JUDGED | {"evaluation": {"judge_instructions": "Be strict."}})
    assert len(judge.requests) == 5


def test_a_judge_that_fails_for_a_whole_turn_pauses_a_long_run(project, judge, monkeypatch):
    monkeypatch.setattr("evalhub.runs.worker.TIME_SLICE", 0.3)
    judge.reply = lambda request: time.sleep(0.05) or error(500, "Down")
    run = scored_run(project, answers(*[5] * 400), config=JUDGED | {"channel": {"max_retries": 0}})
    while run.is_running:
        scored(run)
    assert (run.status, "answered 500" in str(run.status_reason)) == ("paused", True)


def test_a_result_that_is_deleted_while_the_judge_reads_it_stays_deleted(project, judge, monkeypatch):
    def delete_then_save(scored):
        Result.objects.filter(version__case__case_id="c1").delete()
        save_outcomes(scored)

    monkeypatch.setattr("evalhub.runs.worker.save_outcomes", delete_then_save)
    run = scored_run(project, answers(5, 5), config=JUDGED)
    assert (run.status, [result.case_id for result in run.results.all()]) == ("finished", ["c2"])
    assert JudgeCall.objects.count() == 1
