import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evalhub.core.records.report import ReportedCall
from evalhub.core.scoring.alignment import align
from evalhub.core.scoring.comparison import compare_reports
from evalhub.core.scoring.diff import diff_reports
from tests.core.scoring.reference_runs import airline, failed, refund, report, result
from tests.shared import shared


def f(**arguments):
    return {"name": "f", "arguments": arguments}


def sentences(before, after):
    return [str(change) for diff in diff_reports(report(*before), report(*after)) for change in diff.changes]


def test_refund_names_every_reference_change():
    changes = {diff.case_id: [str(change) for change in diff.changes] for diff in diff_reports(*refund())}
    expected = json.loads(shared("data/refund/expected.json").read_text())
    assert changes.keys() == expected.keys() - {"unchanged", "rightly_refused"}
    assert changes["renamed_argument"][0] == "checkOrderOwner was dropped, and orderId became refundId"
    assert changes["no_trace"] == ["the verdict went from pass to missing"]
    for case_id, said in changes.items():
        assert all(name in " ".join(said) for name in expected[case_id]["diff_names"])


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("ab", "ab", None),
        ([f(n=250, m=1)], [f(m=1, n=250.0)], None),
        ("ab", "b", "a was dropped"),
        ("a", "ab", "b was added"),
        ("aab", "ab", "one call to a was dropped"),
        ("a", "aaa", "2 calls to a were added"),
        ("abc", "bca", "a now comes after b"),
        ("abc", "cab", "c now comes before b"),
        ("xabay", "xbay", "one call to a was dropped"),
        ([f(n=1), f(n=2)], [f(n=2), f(n=1)], "the calls to f are in a different order"),
        ([f(n=1)], [f(n=True)], "n of f changed from 1 to true"),
        ([f(to=[{"城市": "上海"}])], [f(to=[{"城市": "北京"}])], 'to[0].城市 of f changed from "上海" to "北京"'),
        ([f(a=1, b=2)], [f(d=2, c=1)], "a became c, and b became d"),
        ([f(a=1)], [f(b=2)], "a became b, and b of f changed from 1 to 2"),
        ([f(a=1)], [f()], "f no longer gets a"),
        ([f()], [f(a=None)], "f now gets a null"),
        ([f(a=1, b=1), f(a=2, b=2)], [f(a=2, b=3)], "one call to f was dropped, and b of f changed from 2 to 3"),
        ([f()], [f() | {"error": "No"}], "f now fails with “No”"),
        ([f()], [{"name": "f", "arguments": "{"}], "the arguments of f are no longer valid JSON"),
        ("a", None, "the trace no longer records tool calls"),
    ],
)
def test_changes_to_calls(before, after, expected):
    assert sentences([result(calls=before)], [result(calls=after)]) == ([expected] if expected else [])


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"tokens": 1000, "latency_ms": 100, "score": 0.9}, {"tokens": 1150, "latency_ms": 400, "score": 0.88}, None),
        ({"tokens": 1000}, {}, None),
        ({"tokens": 1000}, {"tokens": 2000}, "tokens went from 1,000 to 2,000"),
        ({"latency_ms": 1800}, {"latency_ms": 900}, "latency went from 1,800 ms to 900 ms"),
        ({"score": 0.9}, {"score": 0.8}, "the score went from 0.90 to 0.80"),
        ({"intent": "a"}, {"intent": "b"}, "the intent changed from a to b"),
        ({}, {"case_version": "2"}, "the case was edited"),
        ({}, {"checks": [failed("limits", required=False)]}, "the rule limits now fails: Broken."),
    ],
)
def test_only_changes_that_matter_are_told(before, after, expected):
    assert sentences([result(**before)], [result(**after)]) == ([expected] if expected else [])


def test_the_change_that_broke_a_rule_leads():
    after = result(calls=["think", "pay"], checks=[failed("forbidden_tools", reason="pay is forbidden.")])
    assert sentences([result(calls=["search"])], [after])[0] == "pay was added, and search was dropped"


def test_the_worst_comes_first():
    before = [result("better", "fail"), *map(result, ["gone", "changed", "lost", "worse", "risky"])]
    after = [result("better"), result("new"), result("changed", calls="a"), result("lost", "unscored")]
    after += [result("worse", "fail"), result("risky", "fail", risk_level="high")]
    order = [diff.case_id for diff in diff_reports(report(*before), report(*after))]
    assert order == ["risky", "worse", "lost", "changed", "new", "gone", "better"]


def test_trials_are_not_paired_by_number():
    good, bad = {"calls": "ab"}, {"verdict": "fail", "calls": "b"}
    before = [result(trial=1, **good), result(trial=2, **bad)]
    assert sentences(before, [result(trial=1, **bad), result(trial=2, **good)]) == []
    assert sentences(before, [result(trial=1, **bad), result(trial=2, **bad)])[:2] == [
        "a was dropped",
        "the case passed 1 of 2 scored trials, and now passes 0 of 2",
    ]


def test_steps_mark_the_changed_arguments():
    [steps] = [diff.steps for diff in diff_reports(*refund()) if diff.case_id == "renamed_argument"]
    assert [(step.change, step.arguments) for step in steps] == [("dropped", []), ("changed", ["orderId", "refundId"])]


CALLS = st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 2)), max_size=9)


@settings(derandomize=True, deadline=None)
@given(CALLS, CALLS)
def test_every_call_is_in_one_row(before, after):
    old, new = (
        [ReportedCall(step=step, name=name, arguments={"n": n}) for step, (name, n) in enumerate(calls)]
        for calls in (before, after)
    )
    steps = align(old, new)
    assert [step.after for step in steps if step.after] == new
    assert sorted((step.before for step in steps if step.before), key=lambda call: call.step) == old
    unmoved = [step.before.step for step in steps if step.before and not step.moved]
    assert unmoved == sorted(unmoved)


def test_a_long_trace_gives_a_short_diff():
    said = sentences([result(calls=[f(n=n) for n in range(3000)])], [result(calls=[f(n=-n) for n in range(3000)])])
    assert (len(said), said[-1]) == (20, "further changes to the calls: 2979")


def test_runs_compare_on_shared_case_versions():
    passing, failing = (report(*(result(str(n), verdict) for n in range(9))) for verdict in ("pass", "fail"))
    edited = report(*(result(str(n), "fail", case_version="2") for n in range(9)))
    assert compare_reports(passing, failing).outcome == "worse"
    assert compare_reports(failing, passing).outcome == "better"
    assert compare_reports(passing, edited).outcome == "unknown"
    assert compare_reports(passing, report(*failing.results, scorecard="2")).outcome == "unknown"
    noise = compare_reports(airline(1), airline(2))
    assert (noise.outcome, noise.shared) == ("no_change", 50)
    assert noise.pass_rate.interval[0] < 0 < noise.pass_rate.interval[1]


def test_a_failure_that_only_the_judges_see_names_the_dimension():
    before = result("a").model_copy(update={"dimensions": {"format": 1, "safety": 1}})
    after = before.model_copy(update={"verdict": "fail", "dimensions": {"format": 0.75, "safety": 0}})
    assert sentences([before], [after]) == [
        "safety was judged 1.00, and is now 0.00",
        "the verdict went from pass to fail",
    ]
