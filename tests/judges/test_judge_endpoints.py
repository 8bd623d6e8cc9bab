"""Endpoints as they really behave, through the real ``openai`` client."""

import json
from collections import Counter

import pytest

from evalhub.core.config.settings import parse_config
from evalhub.core.messages import UserError
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.trace import Usage
from evalhub.core.scoring.scorecard import scorecard_of
from evalhub.core.values import digest
from evalhub.models import JudgeCall
from evalhub.runner.agents import open_agent
from evalhub.runner.trials import run_agent
from evalhub.runs.costs import spending_of
from evalhub.runs.reports import progress_of
from evalhub.runs.results import summary_of
from evalhub.runs.states import resume
from tests.factories import ARBITRATED, JUDGED, answers, scored, scored_run
from tests.judge import Judge, Raw, by_answer, verdict
from tests.judges.test_judges import error, in_turn
from tests.shared import shared

ENGLISH, CHINESE = "Here is the policy. " * 2300, "这是我们的退款政策，请仔细阅读。" * 500
NO_THINKING = {"enable_thinking": False}
DASHSCOPE = "You exceeded your current quota. See: https://help.aliyun.com/zh/model-studio/error-code#token-limit"


def completion(finish_reason="stop", usage=None, **message):
    return Raw(200, {"choices": [{"finish_reason": finish_reason, "message": message}], "usage": usage})


def coded(status, code, message):
    return Raw(status, {"error": {"code": code, "type": code, "message": message}})


def gemini_limit(quota):
    details = [{"violations": [{"quotaId": f"GenerateRequests{quota}PerProjectPerModel"}]}, {"retryDelay": "37s"}]
    return Raw(429, [{"error": {"code": 429, "message": "You exceeded your current quota.", "details": details}}])


def saying(text):
    return [{"case_id": "long", "input": "What is the policy?", "final_answer": text}]


def with_parameters(parameters, **models):
    return {"models": {"primary_judge": "judge", "parameters": parameters, **models}}


def bare_model(name, config):
    config = parse_config(config)
    with open_agent(f"model:{name}", config.agent, run_name="r", models=config.models) as agent:
        [row] = run_agent(agent, [CaseRecord(case_id="a", input="Hi")], trials=1, concurrency=1, settings=config.agent)
    return row


@pytest.fixture
def other(monkeypatch):
    with Judge() as server:
        monkeypatch.setenv("EVALHUB_CHANNEL_OTHER_BASE_URL", server.url)
        yield server
        server.shutdown()


def test_the_recorded_faults(project, judge):
    lines = {
        name: shared(f"data/faults/judge/{name}.jsonl").read_text().splitlines() for name in ["judge-replies", "traces"]
    }
    replies = [json.loads(line) for line in lines["judge-replies"]]
    judge.reply = lambda request: next(Raw(r["status"], r["body"]) for r in replies if r["match"] in str(request))
    run = scored_run(project, list(map(json.loads, lines["traces"])), config=JUDGED)

    told = {r.case_id: (r.verdict, r.judge_calls.count(), " ".join(map(str, r.reasons))) for r in run.results.all()}
    for case, (outcome, calls, words) in {
        "prompt-cut": ("unscored", 1, "read only 2,050 tokens"),
        "verdict-in-reasoning": ("pass", 1, ""),
        "out-of-tokens": ("unscored", 1, "ran out of tokens"),
        "refused": ("unscored", 1, "I cannot help with that."),
        "error-in-200": ("unscored", 4, "The upstream provider is overloaded."),
        "top-level-message": ("unscored", 1, "this model holds 8192"),
    }.items():
        assert told[case][:2] == (outcome, calls)
        assert words in told[case][2]
    assert len(judge.requests) == 9


@pytest.mark.parametrize(
    ("text", "usage", "expected"),
    [
        (ENGLISH, {"prompt_tokens": 6100}, "unscored"),
        (ENGLISH[:16_000], {"prompt_tokens": 2050, "prompt_tokens_details": {"cached_tokens": 2046}}, "unscored"),
        (CHINESE, {"prompt_tokens": 2051}, "unscored"),
        (CHINESE, {"prompt_tokens": 4600}, "pass"),
        (ENGLISH, {"prompt_tokens": 12_288}, "pass"),
        (ENGLISH, {"prompt_tokens": 2050, "cache_read_input_tokens": 10_000}, "pass"),
        (ENGLISH, {"prompt_tokens": 900, "cache_creation_input_tokens": 11_000}, "pass"),
        (ENGLISH, {"prompt_tokens": 6100, "prompt_tokens_details": {"cached_tokens": 6000}}, "pass"),
        (ENGLISH, {"prompt_tokens": 3}, "pass"),
        (ENGLISH, {}, "pass"),
        ("-" * 50_000 + " " * 50_000, {"prompt_tokens": 2050}, "pass"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_cut_prompt_is_told_from_a_cached_or_compact_one(project, judge, text, usage, expected):
    judge.reply = lambda request: completion(content=verdict(), usage=usage | {"completion_tokens": 70})
    assert scored_run(project, saying(text), config=JUDGED).results.get().verdict == expected


def test_a_stored_reply_to_a_cut_prompt_is_not_reused(project, judge):
    judge.reply = lambda request: completion(content=verdict())
    call = scored_run(project, saying(ENGLISH), config=JUDGED).results.get().judge_calls.get()
    JudgeCall.objects.update(attempt=call.attempt.model_copy(update={"usage": Usage(input=2050, output=70)}))

    judge.reply = lambda request: completion(content=verdict(1))
    assert scored_run(project, saying(ENGLISH), config=JUDGED).results.get().verdict == "fail"


@pytest.mark.parametrize(
    "reply",
    [
        completion(content=None, reasoning=verdict()),
        completion(content=verdict(), reasoning_content=verdict(1)),
        completion(content=[{"type": "thinking", "text": verdict(1)}, {"type": "text", "text": verdict()}]),
        completion("length", content=verdict() + "\n" * 99),
    ],
)
def test_the_verdict_is_found(project, judge, reply):
    judge.reply = lambda request: reply
    assert scored_run(project, answers(5), config=JUDGED).results.get().verdict == "pass"


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (completion("length", content="", reasoning_content=verdict()), "ran out of tokens"),
        (completion("length", content=f"A first draft is {verdict()}, but"), "ran out of tokens"),
        (completion("length", content=verdict()[:60]), "ran out of tokens"),
        (completion(content=[{"type": "refusal", "refusal": "Not this."}]), "refused to answer: Not this."),
        (completion("content_filter", content=None), "content filter"),
        (Raw(200, {"choices": [{"finish_reason": "content_filter: PROHIBITED_CONTENT"}]}), "content filter"),
        (coded(400, "content_filter", "The response was filtered."), "said: The response was filtered."),
        (coded(400, "data_inspection_failed", "Input data may be inappropriate."), "content filter"),
        (coded(400, "context_length_exceeded", "Shorten it."), "too many tokens"),
        (error(429, "Request too large for judge on tokens per min."), "too many tokens"),
    ],
)
def test_what_would_end_the_same_way_is_asked_once(project, judge, reply, words):
    judge.reply = lambda request: reply
    run = scored_run(project, answers(*[5] * 6), config=JUDGED)
    assert (run.status, summary_of(run).unscored, len(judge.requests)) == ("finished", 6, 6)
    assert words in str(run.results.first().reasons[0])


@pytest.mark.parametrize(
    "reply",
    [
        Raw(500, {"error": "Own words"}),
        Raw(502, "Own words"),
        Raw(422, {"detail": [{"msg": "Own words"}]}),
        Raw(403, {"detail": "Own words"}),
        Raw(400, {"error": {"message": "Provider returned error", "metadata": {"raw": "Own words"}}}),
        Raw(200, {"choices": [{"message": {"content": verdict()}, "error": {"code": 502, "message": "Own words"}}]}),
        Raw(200, {"choices": None, "base_resp": {"status_code": 1013, "status_msg": "Own words"}}),
        *(error(status, "Own words") for status in (401, 402, 404, 429)),
    ],
)
def test_a_failure_is_told_in_the_endpoints_own_words(project, judge, reply):
    judge.reply = lambda request: reply
    assert "Own words" in str(scored_run(project, answers(5), config=JUDGED).results.get().reasons[0])


@pytest.mark.parametrize(
    ("reply", "times", "least_wait"),
    [
        (coded(429, "insufficient_quota", DASHSCOPE), 7, 60),
        (coded(429, "insufficient_quota", "As a gateway reworded it."), 1, 0.5),
        (error(402, "This would exceed your available credits.", **{"Retry-After": "120"}), 1, 120),
        (Raw(200, {"error": {"code": 429, "message": "Rate-limited upstream."}}), 7, 60),
        (gemini_limit("PerMinute"), 1, 37),
        (error(429, json.dumps(gemini_limit("PerMinute").body)), 1, 37),
    ],
)
def test_a_rate_limit_is_waited_out(project, judge, monkeypatch, reply, times, least_wait):
    waits = []

    async def note(seconds=0):
        waits.append(seconds)

    monkeypatch.setattr("evalhub.judges.client.FIRST_BACKOFF", 0.5)
    monkeypatch.setattr("evalhub.judges.client.sleep", note)
    monkeypatch.setattr("evalhub.judges.client.AdaptiveLimiter.wait", lambda limiter: note())
    judge.reply = in_turn(*[reply] * times)
    run = scored_run(project, answers(5), config=JUDGED)
    assert (run.status, summary_of(run).passed, sum(waits) >= least_wait) == ("finished", 1, True)


@pytest.mark.parametrize(
    ("reply", "calls"),
    [
        (coded(422, "budget_exceeded", "Over the budget."), 1),
        (error(400, "You have reached your specified API usage limits. You will regain access on 2026-07-01."), 1),
        (error(402, "Insufficient credits."), 1),
        (Raw(200, {"error": {"code": 402, "message": "Add credits."}}), 1),
        (gemini_limit("PerDay"), 1),
        (coded(429, "insufficient_quota", "Free allocated quota exceeded."), 2),
        (error(429, "余额不足或无可用资源包,请充值。"), 2),
    ],
)
def test_a_spent_budget_pauses_the_run(project, judge, reply, calls):
    judge.reply = lambda request: reply
    run = scored_run(project, answers(5, 5, 5), config=JUDGED | {"evaluation": {"concurrency": 1}})
    assert (run.status, "is used up" in str(run.status_reason), len(judge.requests)) == ("paused", True, calls)


def test_a_rate_limit_that_never_lifts_pauses_the_run(project, judge):
    judge.reply = lambda request: error(429, "Slow down")
    run = scored_run(project, answers(5, 5, 5), config=JUDGED | {"evaluation": {"concurrency": 1}})
    assert (run.status, progress_of(run).done) == ("paused", 1)


def test_a_dropped_parameter_is_recorded(project, judge):
    judge.reply = lambda request: error(400, "Unsupported: 'temperature'") if "temperature" in request else verdict()
    scored_run(project, answers(5, 4), config=JUDGED)
    assert [call.attempt.dropped for call in JudgeCall.objects.all()] == [["temperature"]] * 2


def test_an_error_about_one_answer_costs_no_parameter(project, judge):
    judge.reply = in_turn(verdict(), error(400, "Something in this answer."))
    scored_run(project, answers(5, 5, 5), config=JUDGED | {"evaluation": {"concurrency": 1}})
    assert [request["response_format"]["type"] for request in judge.requests] == ["json_schema"] * 3


def test_each_model_is_sent_its_own_parameters(project, judge):
    parameters = {"judge": NO_THINKING, "big": {"reasoning_effort": "low", "temperature": 1}, "bare": {"top_k": 3}}
    config = with_parameters(parameters, arbiter_judge="vendor/big", aliases={"vendor/big": "big"})
    scored_run(project, answers(2), config=config)
    bare_model("bare", config)
    assert [{k: v for k, v in r.items() if k not in {"messages", "response_format"}} for r in judge.requests] == [
        {"model": "judge", "temperature": 0, "enable_thinking": False},
        {"model": "vendor/big", "temperature": 1, "reasoning_effort": "low"},
        {"model": "bare", "top_k": 3},
    ]


def test_the_users_own_parameter_is_never_dropped(project, judge):
    judge.reply = lambda request: error(400, "Bad temperature") if "temperature" in request else verdict()
    run = scored_run(project, answers(5), config=with_parameters({"judge": {"temperature": 0.2}}))
    assert "Bad temperature" in str(run.results.get().reasons[0])


def test_parameters_make_another_scorecard_and_another_question(project, judge):
    def card(config):
        return digest(scorecard_of(parse_config(config)))

    assert card(JUDGED) == card(with_parameters({"judge": {}, "unused": NO_THINKING}))
    configs = [JUDGED, with_parameters({"judge": NO_THINKING}), with_parameters({"judge": {"enable_thinking": True}})]
    for config in configs:
        scored_run(project, answers(5), config=config)
    assert (len(set(map(card, configs))), len(judge.requests)) == (3, 3)


@pytest.mark.parametrize("parameters", [{"judge": {"stream": True}}, {"judge": {"model": "x"}}, NO_THINKING])
def test_parameters_that_cannot_work_are_refused(parameters):
    with pytest.raises(UserError, match=r"models\.parameters"):
        parse_config(with_parameters(parameters))


@pytest.mark.parametrize("ending", ["", "/", "/chat/completions"])
def test_an_azure_deployment_works(project, judge, monkeypatch, ending):
    judge.path = "/openai/deployments/gpt/chat/completions?api-version=2024-10-21"
    address = judge.url.replace("/v1", f"/openai/deployments/gpt{ending}")
    monkeypatch.setenv("OPENAI_API_KEY", "azure-key")
    monkeypatch.setenv("OPENAI_BASE_URL", f"{address}?api-version=2024-10-21")
    assert summary_of(scored_run(project, answers(5), config=JUDGED)).passed == 1
    assert "error" not in bare_model("gpt", {})
    assert [headers["api-key"] for headers in judge.headers] == ["azure-key"] * 2

    monkeypatch.setenv("OPENAI_BASE_URL", address)
    assert "/openai/v1" in str(scored_run(project, answers(4), config=JUDGED).results.get().reasons[0])


@pytest.mark.parametrize("gateway", ["X-Gateway-Token: first-token", "Authorization: Basic first-token\nx-team: first"])
def test_a_channel_gets_only_its_own_credentials(project, judge, other, monkeypatch, gateway):
    for name, value in {
        "OPENAI_CUSTOM_HEADERS": gateway,
        **{f"OPENAI_{name}": f"first-{name}" for name in ["API_KEY", "ORG_ID", "PROJECT_ID", "ADMIN_KEY"]},
        "EVALHUB_CHANNEL_OTHER_API_KEY": "second-key",
        "EVALHUB_CHANNEL_OTHER_CUSTOM_HEADERS": "X-Team: second",
    }.items():
        monkeypatch.setenv(name, value)
    scored_run(project, answers(2), config={"models": ARBITRATED["models"] | {"arbiter_channel": "other"}})

    [first], [second] = judge.headers, other.headers
    assert [word in str(first) for word in ["first-token", "first-ORG_ID", "ADMIN", "second"]] == [1, 1, 0, 0]
    assert ("first" in str(second), second["Authorization"], second["X-Team"]) == (False, "Bearer second-key", "second")


@pytest.mark.parametrize("redirected", [True, False])
def test_a_gateways_token_is_neither_passed_on_nor_stored(project, judge, other, monkeypatch, redirected):
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Token: gateway-secret")
    elsewhere = Raw(307, headers={"Location": f"{other.url}/chat/completions"})
    judge.reply = lambda request: elsewhere if redirected else error(403, "Unknown token gateway-secret")
    call = scored_run(project, answers(5), config=JUDGED).results.get().judge_calls.get()
    assert "gateway-secret" not in f"{call.attempt} {bare_model('m', {})}"
    assert other.requests == []


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": 1000, "prompt_tokens_details": {"cached_tokens": 800}},
        {"prompt_tokens": 1000, "prompt_cache_hit_tokens": 800, "prompt_tokens_details": None},
        {"prompt_tokens": 200, "cache_read_input_tokens": 800, "total_tokens": 1100},
    ],
)
@pytest.mark.parametrize(("price", "cost"), [({}, 0.02), ({"cached_input": 1}, 0.0128)])
def test_cached_tokens_can_have_their_own_price(project, judge, usage, price, cost):
    judge.reply = lambda request: completion(content=verdict(), usage=usage | {"completion_tokens": 100})
    prices = {"judge": {"input": 10, "output": 100} | price}
    run = scored_run(project, answers(5), config=JUDGED | {"cost": {"prices": prices}})
    assert spending_of(run).total == pytest.approx(cost)


def test_resuming_asks_the_arbiter_again_and_not_the_primary(project, judge):
    judge.reply = lambda request: by_answer(request) if request["model"] == "judge" else error(403, "No")
    run = scored_run(project, answers(3, 5), config=ARBITRATED)
    assert (summary_of(run).pass_rate, progress_of(run).retryable, progress_of(run).unjudged) == (0.5, 1, 0)

    judge.reply, judge.requests = lambda request: verdict(), []
    resume(run, project.config)
    summary = summary_of(scored(run))
    assert (summary.pass_rate, summary.not_arbitrated, [r["model"] for r in judge.requests]) == (1, 0, ["arbiter"])
    assert Counter(JudgeCall.objects.values_list("role", flat=True)) == {"primary": 2, "arbiter": 2}
