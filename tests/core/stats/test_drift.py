from math import inf
from statistics import median

import numpy as np
import pytest

from benchmarks.drift import RUNS, changes, delays, pass_chances, steady_histories, suite_alarm
from evalhub.core.stats.drift import Alarm, watch
from tests.shared import shared


def run(failing=0, cases=range(50)):
    return {case: float(place >= failing) for place, case in enumerate(cases)}


def alarms(history):
    return [place for place, point in enumerate(watch(history)) if point.alarm]


def test_the_first_runs_are_not_checked():
    assert watch([]) == []
    assert [point.drop for point in watch([run()] * 5)] == [None, None, None, 0, 0]


def test_a_lasting_drop_alarms_once_with_its_start_size_and_reference():
    points = watch([run()] * 5 + [run(failing=10)] * 60)
    assert [point.alarm for point in points if point.alarm] == [Alarm(5, (0, 1, 2, 3, 4), pytest.approx(0.2), 50)]


def test_a_further_drop_is_a_new_incident():
    assert alarms([run()] * 5 + [run(10)] * 5 + [run(20)] * 5) == [5, 10]


def test_an_outage_does_not_dull_the_watch():
    assert alarms([run()] * 5 + [run(50)] + [run()] * 2 + [run(8)] * 3) == [5, 8]


def test_an_improvement_is_quiet_but_losing_it_is_not():
    assert alarms([run(10)] * 20 + [run()] * 2 + [run(10)] * 3) == [22]


def test_one_flipped_case_is_not_drift_but_three_that_stay_flipped_are():
    assert alarms([run()] * 14 + [run(1)] * 14) == []
    (incident,) = [point.alarm for point in watch([run()] * 14 + [run(3)] * 14) if point.alarm]
    assert (incident.began, incident.drop) == (14, pytest.approx(0.06))


def test_a_small_suite_whose_scores_all_slip_alarms_at_once():
    assert alarms([dict.fromkeys(range(10), 0.9)] * 3 + [dict.fromkeys(range(10), 0.8)] * 3) == [3]


def test_an_agent_that_seldom_fails_is_left_in_peace():
    luck = np.random.default_rng(0)
    assert {suite_alarm(np.full((RUNS, 50), 0.995), 1, luck) for _ in range(5)} == {inf}


def test_suspect_runs_stay_out_of_the_reference():
    steady, lower = dict.fromkeys(range(100), 0.9), dict.fromkeys(range(100), 0.88)
    points = watch([steady] * 4 + [lower, steady, steady])
    assert [point.sum for point in points[4:]] == pytest.approx([3.25, 2.5, 1.75])
    assert 4 not in points[-1].reference


def test_adding_hard_cases_or_retiring_easy_ones_is_no_drop():
    harder = run() | run(30, cases=range(50, 80))
    fewer = {case: value for case, value in harder.items() if case >= 40}
    assert alarms([run()] * 5 + [harder] * 5 + [fewer] * 40) == []


def test_a_wholly_new_suite_is_watched_from_its_second_run():
    new = range(100, 150)
    points = watch([run()] * 5 + [{}, run(10, new), run(30, new)])
    assert [point.drop for point in points[5:]] == [None, None, pytest.approx(0.4)]
    assert points[-1].alarm.began == 7


def test_a_wobble_before_the_drop_is_not_its_start():
    assert watch([run()] * 14 + [run(2), run(20)])[-1].alarm.began == 15


def test_days_that_move_every_case_together_count_as_noise():
    days = np.random.default_rng(0).normal(0.7, 0.04, 90).tolist()
    assert alarms([dict.fromkeys(range(50), day) for day in days]) == []


def test_at_a_real_agents_noise_it_is_quiet_and_quick():
    chances = pass_chances(shared("data"))
    assert sum(any(alarmed) for *alarmed, _ in steady_histories(chances, 1, histories=10)) <= 1
    slow = {name for name, change in changes(chances, 1).items() if median(delays(change, histories=5)) > 6}
    assert slow == {"0.2 points a run"}
