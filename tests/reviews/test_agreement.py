import json

import pytest

from reviews.agreement import low_kappas
from reviews.judges import checked_passes
from tests.factories import JUDGED, answers, client_for, scored, scored_run, url
from tests.judge import verdict
from tests.reviews.people import load, row
from tests.shared import shared


def test_the_experts_ratings_give_the_reference_figures(evalhub, replay):
    replay("data/empathy/judge-replies.jsonl")
    folder = shared("data/empathy")
    config = ["--config", folder / "evalhub.toml"]
    evalhub("run", "--cases", folder / "cases.jsonl", "--traces", folder / "traces.jsonl", "--name", "e", *config)
    assert evalhub.json("import", "ratings", folder / "ratings.csv", "--run", "e", *config)["new"] == 150
    found = evalhub.json("review", "agreement", "e", *config)
    expected = json.loads((folder / "expected.json").read_text())

    for name, wanted in expected["dimensions"].items():
        got = found["dimensions"][name]
        for ours, theirs in zip([got, *got["pairs"]], [wanted, *wanted.pop("pairs")], strict=True):
            assert {key: ours[key] for key in theirs} == pytest.approx(theirs, abs=1e-6)
    assert found["estimate"]["score"]["value"] == pytest.approx(expected["human_score"], abs=1e-5)
    kinds = ["primary_", "", "calibrated_", "people_"]
    kappas = [found["judge"][f"{kind}weighted_kappa"] for kind in kinds]
    assert kappas == pytest.approx([0.498, 0.518, 0.549, 0.546], abs=0.001)

    assert "Score      0.549" in evalhub("review", "agreement", "e", *config).stdout
    sample = evalhub.json("review", "sample", "e", "--budget", 20, "--seed", 1, *config)["items"]
    assert len(sample) == 20
    assert set(sample[0]) == {"case_id", "trial", "stratum", "probability"}


def test_with_no_ratings_every_figure_is_null(run, api):
    found = api.get(f"/api/v1/runs/{run.pk}/agreement").json()
    accuracy = found["dimensions"]["accuracy"]
    assert (accuracy["n"], accuracy["fleiss"], accuracy["alpha"], accuracy["pairs"]) == (0, None, None, [])
    assert accuracy["judge"]["weighted_kappa"] is found["estimate"] is None


def test_a_low_kappa_needs_enough_items_and_follows_new_ratings(project, large_run, lead):
    rows = [row(f"c{n}", name, level) for n in range(1, 41) for name, level in [("ann", 1 + n % 3), ("bo", 4 + n % 2)]]
    load(large_run, *rows[:10])
    assert low_kappas(project) == []
    load(large_run, *rows)
    assert [(low.n, low.rubric) for low in low_kappas(project)] == [(40, large_run.rubric)] * 5
    page = client_for(lead).get(url("reviews:agreement", project)).text
    assert "do not agree enough on 5 of 5 dimensions" in page
    assert "ann is stricter than the others" in page


def test_answers_that_the_judge_passed_and_people_failed_are_listed(run):
    load(run, *(row(case, name, 2) for case in ["c1", "c4"] for name in "ab"), row("c3", "a", 1))
    assert [(each.item.label, *each[1:3]) for each in checked_passes(run) if not each.upheld] == [("c4", 1, 0.25)]


def test_another_judge_is_tried_on_the_rated_answers_alone(project, large_run, judge, lead, api):
    load(large_run, *(row(f"c{n}", "ann", [4, 1, 4, 5, 5][n % 5]) for n in range(1, 21)))
    judge.reply = lambda request: verdict(5 if "level 1" in request["messages"][-1]["content"] else 2)
    client, path = client_for(lead), url("reviews:judges", project, large_run.pk)
    client.post(path, {"primary_judge": "contrarian"})
    trial = scored(large_run.rescores.get())
    assert trial.results.count() == 20
    assert "Agrees worse" in client.get(path).text
    compared = api.get(f"/api/v1/runs/{trial.pk}/agreement").json()["source"]
    assert compared["after"]["weighted_kappa"] < 0 < compared["before"]["weighted_kappa"] == 1


@pytest.mark.parametrize(
    ("rated", "harsher_by", "said"),
    [(14, 0, "14 of the 30 needed"), (40, 0, "no difference was found"), (40, 1, "less than people agree")],
)
def test_the_verdict_on_the_judges_is_about_the_scores_in_use(project, judge, lead, api, rated, harsher_by, said):
    judged = [1 + n % 4 for n in range(rated)]
    run = scored_run(project, answers(*judged), config=JUDGED)
    for place, name in enumerate(["ann", "bo"]):
        accuracy = [1 + n // 4 % 2 * 2 + (n + place) % 2 * 2 for n in range(rated)]  # the judge cannot follow it
        others = [",".join([str(level + harsher_by)] * 4) for level in judged]
        load(run, *(f"c{n + 1},{name},{accuracy[n]},{others[n]}," for n in range(rated)))
    page = client_for(lead).get(url("reviews:agreement", project)).text
    assert said in page
    assert "On “Accuracy”, the kappa between the judges and the reviewers is" in page
    assert api.get(f"/api/v1/runs/{run.pk}/agreement").json()["judge_weak_on"][0] == "accuracy"
