import pytest

from evalhub.common.files import rows_as_upload
from evalhub.core.records.trace import Usage
from evalhub.projects.projects import change_settings
from evalhub.runs.costs import Bill, Spending, estimate_cost, spending_of
from evalhub.runs.reports import progress_of
from evalhub.runs.states import resume
from tests.factories import ARBITRATED, JUDGED, answers, scored, scored_run

PRICES = {"judge": {"input": 10, "output": 100}}  # a call of the test judge costs 0.02


def test_an_unknown_price_is_not_free(project, judge):
    run = scored_run(project, answers(5, 2), config=ARBITRATED)
    change_settings(project, {"cost": {"prices": PRICES}})
    run.refresh_from_db()
    assert [(bill.model, bill.cost) for bill in spending_of(run).bills] == [("arbiter", None), ("judge", 0.04)]
    assert spending_of(run).total is None


def test_cost_per_thousand_results(project, judge):
    spending = spending_of(scored_run(project, answers(5, 5), config=JUDGED | {"cost": {"prices": PRICES}}))
    assert (spending.total, spending.per_thousand) == pytest.approx((0.04, 20))


def test_calls_with_no_token_count_do_not_lower_the_rate():
    bill = Bill("judge", calls=40, uncounted=20, usage=Usage(), cost=0.07)
    assert Spending([bill], "USD", judged=40, reused=0).per_thousand == pytest.approx(3.5)


def test_the_cap_pauses_a_run_and_a_higher_one_finishes_it(project, judge):
    config = JUDGED | {"cost": {"prices": PRICES, "cap_per_run": 0.09}, "evaluation": {"concurrency": 1}}
    run = scored_run(project, answers(*[5] * 50), config=config)
    assert (run.status, run.status_reason.code, progress_of(run).done) == ("paused", "run.cap_reached", 5)

    resume(run, project.config.overlaid({"cost": {"prices": PRICES, "cap_per_run": 5}}))
    assert (scored(run).status, len(judge.requests)) == ("finished", 50)


def test_a_cap_without_a_price_spends_nothing(project, judge):
    run = scored_run(project, answers(5), config=JUDGED | {"cost": {"cap_per_run": 1}})
    assert (run.status_reason.code, judge.requests) == ("run.cap_needs_price", [])


def test_an_estimate_stores_and_sends_nothing(project, judge):
    def estimate(settings):
        return estimate_cost(project, project.config.overlaid(settings), [rows_as_upload("t", answers(5, 5))], None, "")

    priced = estimate(ARBITRATED | {"cost": {"prices": PRICES | {"arbiter": PRICES["judge"]}}})
    assert 0 < priced.low == priced.high / 2
    assert estimate(ARBITRATED | {"cost": {"prices": PRICES}}).low is None
    assert (judge.requests, project.cases.count()) == ([], 0)


def test_an_agent_is_estimated_from_its_last_answers(project, judge):
    traces, config = answers(5, 5), project.config.overlaid(ARBITRATED)
    scored_run(project, traces, config=ARBITRATED, suite="core")

    once = estimate_cost(project, config, [rows_as_upload("t", traces)], None, "core")
    thrice = estimate_cost(project, config, [], None, "core", trials=3)
    assert (thrice.answers, thrice.tokens) == (6, 3 * once.tokens)
    assert "2 of the 2 cases" in thrice.text


@pytest.mark.parametrize(("currency", "total"), [("USD", pytest.approx(0.06)), ("CNY", None)])
def test_adding_a_missing_price_makes_the_cost_known(project, judge, currency, total):
    run = scored_run(project, answers(5, 2), config=ARBITRATED | {"cost": {"prices": PRICES}})
    today = {"arbiter": PRICES["judge"], "judge": {"input": 1, "output": 1}}  # the run keeps its own for the judge
    change_settings(project, {"cost": {"prices": today, "currency": currency}})
    run.refresh_from_db()
    assert spending_of(run).total == total


def test_resuming_keeps_a_price_that_only_the_run_has(project, judge):
    run = scored_run(project, answers(5), config=JUDGED | {"cost": {"prices": PRICES}})
    resume(run, project.config)
    assert spending_of(scored(run)).total == pytest.approx(0.02)
