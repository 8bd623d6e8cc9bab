"""Real processes meet real faults. ``benchmarks/faults.py`` does it at full size, and times it."""

import json
import signal
import sys
from collections import Counter
from itertools import count

import pytest
from celery import Celery

from evalhub.common.queue import MEDIUM_RUN, SLOTS
from tests.factories import answers
from tests.judge import Drip, Raw, verdict
from tests.servers import PATIENCE, until
from tests.site.deployments import limit_files
from tests.site.reviewing import rate_while
from tests.site.workload import (
    CONCURRENCY,
    Turnstile,
    assert_scored_once,
    done,
    id_of,
    send_ratings,
    send_traces,
    start_import,
    start_run,
    stored,
)

SIGNED_IN = {"Cookie": "evalhub_session=one-to-look-up"}


def halfway_run(site, size=20):
    """Half is saved, and the judge holds the next calls."""
    run = start_run(site, size)
    site.judge.reply.admit(size // 2)
    site.judge.reply.wait_until_holding()
    until(lambda: done(site, run) == size // 2)
    return run


def test_three_kills_lose_nothing_and_repeat_only_the_calls_in_flight(site):
    before, turnstile = stored(site), site.judge.reply
    run = start_run(site, 40)
    accepted = Counter(traces=40, ratings=0, feedback=0)
    imports = []
    for saved in (10, 20, 30):
        turnstile.admit(10)
        turnstile.wait_until_holding()
        until(lambda: done(site, run) == saved)  # noqa: B023
        imports.append(start_import(site, 1200))
        accepted.update(traces=send_traces(site, 5), feedback=1200)
        site.kill(site.scorer)
        turnstile.forget_held()
        site.let_leases_lapse()
        site.mend()
    turnstile.admit()
    assert_scored_once(site, run, 40)
    assert turnstile.calls == 40 + 3 * CONCURRENCY
    assert [site.ended(path)["new"] for path in imports] == [1200] * 3

    accepted["ratings"] = send_ratings(site, run)
    site.kill(site.front)
    assert stored(site) - before == accepted


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_a_worker_whose_judge_hangs_and_frees_its_run(site, how):
    run = halfway_run(site)
    site.processes[site.scorer].send_signal(how)
    assert site.processes[site.scorer].wait(PATIENCE) == 0
    assert "Traceback" not in "".join(site.log)
    assert site.sql(f"SELECT lease_token FROM evalhub_run WHERE id = {id_of(run)}") == [(None,)]


def test_a_judge_that_hangs_drips_or_refuses_now_and_then_costs_no_result(site):
    hang, calls = site.judge.reply, count()
    faults = {2: hang, 5: lambda _: Drip(), 8: lambda _: Raw(429), 11: lambda _: Raw(500)}
    site.judge.reply = lambda request: faults.get(next(calls), lambda _: verdict())(request)
    assert_scored_once(site, start_run(site, 20, timeout=2, max_retries=8), 20)


def test_a_judge_that_never_answers_leaves_results_unscored_and_says_why(site):
    run = start_run(site, 8, timeout=0.2, max_retries=0)
    assert site.ended(run)["status"] == "finished"
    report = site.get(f"{run}/report")
    assert report["summary"]["unscored"] == 8
    assert all("No complete reply" in " ".join(result["reasons"]) for result in report["results"])


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_full_disk_is_named_and_loses_nothing(site):
    before, turnstile = stored(site), site.judge.reply
    run = halfway_run(site)
    site.fill_disk()
    try:
        turnstile.admit()
        for path, row in [("traces", {"input": "Hi", "final_answer": "Hi"}), ("feedback", {"query": "Hi"})]:
            refused = site.api.post(path, json={path: [row]})
            assert (refused.status_code, refused.json()["code"]) == (503, "store.disk_full")
        until(lambda: any(f"run {id_of(run)} failed" in line for line in site.log))
    finally:
        site.free_disk()
    site.let_leases_lapse()
    if (state := site.ended(run))["status"] == "paused":  # if there was room to say so
        assert "disk is full" in state["status_reason"]
        site.post(f"{run}/resume")
    assert_scored_once(site, run, 20)
    assert stored(site) - before == Counter(traces=20)


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
def test_a_command_whose_disk_fills_up_says_so_and_can_resume(evalhub, judge):
    judge.reply = turnstile = Turnstile()
    (evalhub.folder / "evalhub.toml").write_text('[models]\nprimary_judge = "judge"')
    (evalhub.folder / "answers.json").write_text(json.dumps(answers(*[5] * 10)))
    with evalhub.started("run", "--traces", "answers.json", "--name", "nightly") as command:
        turnstile.wait_until_holding()
        limit_files(command, 0)
        turnstile.admit()
        printed, _ = command.communicate(timeout=PATIENCE)
    assert (command.returncode, "disk is full" in printed, "Traceback" in printed) == (3, True, False), printed
    assert evalhub.json("resume", "nightly")["summary"]["passed"] == 10


def test_a_small_run_and_the_tick_pass_more_large_runs_than_there_are_slots(site):
    turnstile = site.judge.reply
    source = start_run(site, MEDIUM_RUN + 1, concurrency=1)
    settings = {"models": {"primary_judge": "judge"}, "evaluation": {"concurrency": 1}}
    for _ in range(SLOTS + 1):
        site.post(f"{source}/rescore", config=settings)
    turnstile.wait_until_holding(SLOTS)
    [latest_tick] = site.sql("SELECT max(ticked_at) FROM evalhub_process")

    assert site.ended(start_run(site, 5, judged=False))["status"] == "finished"
    until(lambda: site.sql("SELECT max(ticked_at) FROM evalhub_process") != [latest_tick])
    assert len(turnstile.held) == SLOTS


def test_reviewers_rate_while_a_run_and_an_import_write(site):
    site.judge.reply.admit()
    before, work = stored(site), []

    def write():
        work.extend([start_run(site, 100), start_import(site, 1000)])
        assert [site.ended(path)["status"] for path in work] == ["finished"] * 2

    waits = rate_while(site, write, reviewers=5, items=30)
    assert stored(site) - before == Counter(traces=130, ratings=len(waits), feedback=1000)


def test_redis_can_be_flushed_and_lost(team):
    held = halfway_run(team)
    team.redis.flush()
    team.redis.stop()
    try:
        unannounced, feedback = start_run(team, 5), start_import(team, 10)
        team.judge.reply.admit()
        assert_scored_once(team, held, 20)
    finally:
        team.redis.start()
    assert_scored_once(team, unannounced, 5)
    assert team.ended(feedback)["new"] == 10

    team.redis.flush()
    assert_scored_once(team, start_run(team, 5), 5)
    assert team.judge.reply.calls == 30


def test_postgresql_can_crash_and_come_back(team):
    before, run = stored(team), halfway_run(team)
    feedback = start_import(team, 3000)
    until(lambda: team.get(feedback)["done"])
    team.postgresql.stop()
    try:
        refused = team.api.get(run)
        assert (refused.status_code, refused.json()["code"]) == (503, "store.away")
        assert "database is not responding" in team.api.get(f"{team.url}/sign-in/", headers=SIGNED_IN).text
        assert not team.is_ready()
        assert team.api.get(f"{team.url}/healthz").is_success
        until(lambda: any("score_run" in line for line in team.log))  # the worker has noticed
    finally:
        team.postgresql.start()
    team.mend()
    team.judge.reply.admit()
    team.let_leases_lapse()
    assert_scored_once(team, run, 20)
    assert team.ended(feedback)["status"] == "finished"
    assert stored(team) - before == Counter(traces=20, feedback=3000)
    reported = "SELECT role FROM evalhub_process WHERE errors LIKE '%OperationalError%'"
    until(lambda: set(team.sql(reported)) >= {("web",), ("worker",)})


def test_a_second_worker_adds_no_calls_to_a_run(team):
    run, turnstile = halfway_run(team), team.judge.reply
    team.start("second", team.commands["worker"])
    pid = team.processes["second"].pid
    try:
        with Celery(broker=team.redis.url, set_as_current=False) as broker:

            def second_has_heard():
                broker.send_task("evalhub.tasks.score_run", [id_of(run)])
                broker.send_task("evalhub.tasks.score_run", [id_of(run)])
                broker.send_task("evalhub.tasks.tick")
                return team.sql(f"SELECT 1 FROM evalhub_process WHERE pid = {pid} AND ticked_at IS NOT NULL")

            until(lambda: team.sql(f"SELECT 1 FROM evalhub_process WHERE pid = {pid}"))
            until(second_has_heard)
        assert len(turnstile.held) == CONCURRENCY
        team.kill("worker")
        turnstile.forget_held()
        team.let_leases_lapse()
        turnstile.admit()
        assert_scored_once(team, run, 20)
    finally:
        team.kill("second")
