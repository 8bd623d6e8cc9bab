import random
from datetime import timedelta

import pytest
from django.utils import timezone

from evalhub.alerts.raising import open_alerts
from evalhub.models import Run
from evalhub.models.drift import Incident, JudgeCheck, Reading
from evalhub.monitoring.drift.check import analyse
from evalhub.monitoring.periodic import follow_up, run_periodic
from evalhub.runs.states import resume
from tests.factories import JUDGED, answers, scored, scored_run
from tests.judge import Raw, by_answer, verdict
from tests.monitoring.histories import cases, drift_alerts, fails, play, poor, ruled, told


@pytest.fixture
def judged_past(project, judge):
    for _ in range(4):
        play(project, cases(12), poor({1}), JUDGED)
    assert told(project)[0] == "steady"
    judge.requests.clear()


@pytest.fixture
def ruled_past(project):
    for _ in range(4):
        play(project, ruled(20), fails({1}))


@pytest.mark.usefixtures("judged_past")
class TestPlantedCauses:
    def test_a_worse_agent_is_blamed_with_its_new_model_and_cases(self, project):
        for _ in range(3):
            play(project, cases(12), poor(range(1, 8), model="cheap-2"), JUDGED)

        [(headline, evidence)] = drift_alerts(project)
        assert headline == (
            "Pass rate fell 50 points since 2026-05-05. The agent’s model changed from steady-1 to cheap-2."
        )
        assert "The judge is not the cause: 12 old answers were scored again" in evidence
        assert "went from 92% to 42%" in evidence
        assert "fell most: c2, c3, c4, c5, c6." in evidence
        assert Incident.objects.get().cause == "agent"
        assert told(project)[0] == "worse"
        assert told(project)[1][0] == headline
        assert JudgeCheck.objects.exclude(full_watch=None).count() == 1

    def test_a_harsher_judge_is_blamed_even_when_the_model_changed_too(self, project, judge):
        def harsh(request):
            document = request["messages"][-1]["content"]
            return verdict(3) if any(f"Question {n}?" in document for n in range(2, 8)) else by_answer(request)

        judge.reply = harsh
        for _ in range(3):
            play(project, cases(12), poor({1}, model="steady-2"), JUDGED)

        [(headline, evidence)] = drift_alerts(project)
        assert headline == "Old answers now score 0.27 lower. The judge got stricter."
        assert "old answers were scored again, and their score fell by 0.27" in evidence

    def test_a_judge_that_explains_only_part_of_the_fall_shares_the_blame(self, project, judge):
        judge.reply = lambda request: verdict(1 if "level 2" in request["messages"][-1]["content"] else 4)
        for _ in range(2):
            play(project, cases(12), poor(range(1, 9)), JUDGED)

        assert Incident.objects.get().cause == "both"

    def test_harder_cases_are_not_blamed_on_the_agent_and_cost_no_full_watch(self, project):
        harder = poor({1, *range(13, 21)})
        play(project, cases(20), harder, JUDGED)
        assert told(project)[1][0] == "The cases got harder on 2026-05-05, and the pass rate is 37 points lower."
        for _ in range(3):
            play(project, cases(20), harder, JUDGED)

        [(_, evidence)] = drift_alerts(project)
        assert "the 12 cases shared" in evidence
        assert "New or edited cases: 8, with a pass rate of 0%." in evidence
        assert Incident.objects.get().cause == "case_mix"
        assert told(project)[0] == "steady"
        assert not JudgeCheck.objects.exclude(full_watch=None).exists()

    def test_says_so_when_the_judge_cannot_be_checked(self, project, judge):
        for _ in range(3):
            play(project, cases(12), poor(range(1, 8)), JUDGED, settle=False)
        assert told(project)[1][0].endswith("The judge is being checked.")
        assert not drift_alerts(project)

        judge.reply = lambda request: Raw(401, {"error": {"message": "Bad key"}})
        watch = scored(Incident.objects.get().found_in.judge_checks.get().full_watch)
        run_periodic()

        [(headline, evidence)] = drift_alerts(project)
        assert headline.endswith("The cause may be the agent or the judge.")
        assert "The judge could not be checked." in evidence
        assert project.runs.get(pk=watch.pk).status == "cancelled"

    def test_erased_answers_are_not_held_against_the_judge(self, project):
        for _ in range(3):
            project.traces.update(erased=True)
            play(project, cases(12), poor(range(1, 8)), JUDGED)

        assert "could not be checked. Too few old answers" in drift_alerts(project)[0][1]

    def test_the_server_never_asks_its_own_judge_about_a_commands_run(self, project, judge):
        for _ in range(3):
            scored_run(project, answers(*[2] * 12), cases(12), JUDGED, local=True)
        Run.objects.filter(reading=None).update(finished_at=timezone.now() - timedelta(minutes=5))
        judge.requests.clear()
        run_periodic()

        [(_, evidence)] = drift_alerts(project)
        assert "could not be checked. The run was scored from the command line" in evidence
        assert not project.runs.filter(kind="watch", status="running").exists()


def test_noise_stays_quiet_also_while_the_cases_rotate(project):
    luck = random.Random(0)
    chances = {n: luck.choice([0.1, 0.5, 0.9, 1]) for n in range(1, 61)}
    for day in range(25):
        failing = {n for n, chance in chances.items() if luck.random() > chance}
        play(project, ruled(35, first=day + 1), fails(failing))

    assert not drift_alerts(project)


@pytest.mark.usefixtures("ruled_past")
class TestAnIncidentsLife:
    def test_a_lasting_fall_alerts_once_and_names_the_rule(self, project):
        for _ in range(8):
            play(project, ruled(20), fails(range(1, 9)))

        [(headline, evidence)] = drift_alerts(project)
        assert headline == "Pass rate fell 35 points since 2026-05-05. The agent got worse."
        assert "The rule forbidden_tools failed in" in evidence

    def test_a_further_fall_alerts_again(self, project):
        for last in [8, 8, 8, 8, 17, 17, 17]:
            play(project, ruled(20), fails(range(1, last + 1)))

        assert [headline.split(".")[0] for headline, _ in drift_alerts(project)] == [
            "Pass rate fell 35 points since 2026-05-05",
            "Pass rate fell 45 points since 2026-05-09",
        ]

    def test_it_ends_when_the_agent_recovers_and_a_relapse_alerts_anew(self, project):
        for last in [10, 10, 10, 1]:
            play(project, ruled(20), fails(range(1, last + 1)))
        assert not open_alerts(project).exists()
        assert "The drop that began on 2026-05-05 is over." in told(project)[1]

        for last in [10, 10, 10]:
            play(project, ruled(20), fails(range(1, last + 1)))
        assert open_alerts(project).count() == 1
        assert len(drift_alerts(project)) == 2

    def test_a_fall_in_a_handful_of_cases_ends_too(self, project):
        while not Incident.objects.exists():
            assert project.runs.count() < 20
            play(project, ruled(20), fails(range(1, 5)))
        play(project, ruled(20), fails({1}))

        assert told(project) == ("steady", ["The drop that began on 2026-05-05 is over."])

    def test_a_run_that_leaves_out_the_fallen_cases_ends_nothing(self, project):
        for _ in range(3):
            play(project, ruled(20), fails(range(1, 11)))
        play(project, ruled(20), lambda n: {"tool_calls": [] if n > 10 else None})

        status, sentences = told(project)
        assert (status, open_alerts(project).count()) == ("worse", 1)
        assert sentences[-1] == "Not enough data: the latest run scored 10 of 20 results."

    def test_a_new_scorecard_does_not_bury_it(self, project):
        for _ in range(3):
            play(project, ruled(20), fails(range(1, 11)))
        play(project, ruled(20), fails(range(1, 11)), {"rules": [{"type": "limits", "max_tool_calls": 9}]})

        assert "No run has shown that it ended" in told(project)[1][-1]

    def test_a_partial_recovery_leaves_it_open(self, project):
        for last in [18, 18, 18, 9, 9, 9]:
            play(project, ruled(20), fails(range(1, last + 1)))

        assert told(project)[0] == "worse"
        assert told(project)[1][0].startswith("Pass rate fell 62 points")
        assert drift_alerts(project)[0][0] == told(project)[1][0]

    def test_a_resumed_run_is_read_again_and_not_retold(self, project):
        for _ in range(3):
            play(project, ruled(20), fails(range(1, 11)))
        run = Incident.objects.get().found_in
        resume(run, project.config)
        follow_up(scored(run))

        assert Reading.objects.get(run=run).as_of == run.finished_at
        assert len(drift_alerts(project)) == 1

    def test_a_new_scorecard_starts_a_new_reference(self, project):
        stricter = {"rules": [{"type": "required_params", "tool": "look", "params": ["id"]}]}
        play(project, ruled(20), fails(range(1, 15)), stricter)
        assert told(project) == (
            "unknown",
            ["Too early to tell: the scoring settings changed, so earlier runs cannot be compared."],
        )
        for _ in range(4):
            play(project, ruled(20), fails(range(1, 15)), stricter)

        assert not drift_alerts(project)

    def test_a_branch_moves_nothing(self, project):
        for _ in range(3):
            play(project, ruled(20), fails(range(1, 21)), branch="risky")

        assert told(project)[0] == "steady"
        assert not drift_alerts(project)

    def test_dropping_the_easy_cases_is_a_change_of_mix(self, project):
        play(project, ruled(40), fails(range(21, 41)))
        play(project, ruled(22, first=19), fails(range(21, 41)))

        assert "Cases no longer scored: 18, which had a pass rate of 100%." in drift_alerts(project)[-1][1]


class TestNeverSteadyWithoutGrounds:
    def test_in_the_first_runs(self, project):
        statuses = []
        for _ in range(4):
            play(project, ruled(20), fails({1}))
            statuses.append(told(project)[0])

        assert statuses == ["unknown", "unknown", "unknown", "steady"]
        assert told(project)[1] == ["Steady: no detectable change from the runs since 2026-05-01, on 20 shared cases."]

    def test_a_collapse_in_the_second_run_is_said_at_once(self, project):
        play(project, ruled(20), fails({1}))
        play(project, ruled(20), fails(range(1, 12)))

        assert told(project)[1][0] == "Pass rate is 50 points below the runs since 2026-05-01, on 20 shared cases."

    @pytest.mark.usefixtures("ruled_past")
    def test_when_much_of_the_run_is_missing(self, project):
        traces = [{"case_id": f"c{n}", "final_answer": "Done.", "tool_calls": []} for n in range(2, 14)]
        follow_up(scored_run(project, traces, ruled(20)))

        assert told(project) == ("unknown", ["Not enough data: the latest run scored 12 of 20 results."])

    @pytest.mark.usefixtures("ruled_past")
    def test_when_nothing_was_scored(self, project):
        follow_up(scored_run(project, [], ruled(20)))

        assert told(project) == ("unknown", ["Not enough data: the latest run scored 0 of 20 results."])

    @pytest.mark.usefixtures("ruled_past")
    def test_when_few_cases_are_shared(self, project):
        play(project, ruled(20, first=17), fails({}))

        assert "shares fewer than 10 unedited cases" in told(project)[1][0]

    @pytest.mark.usefixtures("ruled_past")
    def test_before_the_latest_run_is_read_and_the_tick_catches_up(self, project):
        traces = [{"case_id": f"c{n}", "final_answer": "Done.", **fails({1})(n)} for n in range(1, 21)]
        run = scored_run(project, traces, ruled(20))
        assert told(project)[0] == "unknown"

        Run.objects.filter(pk=run.pk).update(finished_at=timezone.now() - timedelta(minutes=5))
        run_periodic()
        assert told(project)[0] == "steady"


@pytest.mark.usefixtures("ruled_past")
def test_a_check_begins_again_if_other_workers_read_runs_meanwhile(project, monkeypatch):
    *earlier, latest = project.runs.order_by("created_at")
    Reading.objects.all().delete()
    too_soon = analyse(latest)
    for run in earlier:
        follow_up(run)

    monkeypatch.setattr("evalhub.monitoring.periodic.analyse", lambda run: too_soon)
    follow_up(latest)

    assert told(project)[0] == "steady"
