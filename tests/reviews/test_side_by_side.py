import json
import re

import pytest

from evalhub.common.files import rows_as_upload
from evalhub.core.messages import UserError
from evalhub.core.tables.rows import Upload
from evalhub.maintenance.deletion import delete_run, ratings_lost_with
from evalhub.maintenance.erasing import erase_traces
from evalhub.runs.runs import rescore
from reviews.models import PairCall, Preference
from reviews.side_by_side.files import import_preferences, preference_rows
from reviews.side_by_side.judging import ask_judge, judge_pairs
from reviews.side_by_side.pairing import Pairing
from reviews.side_by_side.preferences import claim_pair, draw_pairs, prefer, stop_asking
from reviews.side_by_side.summary import Choices, closing_sentence
from tests.factories import JUDGED, client_for, scored, scored_run, url
from tests.judge import Raw
from tests.reviews.test_blindness import addresses, body
from tests.shared import shared


def runs_of(project, before, after, **fields):
    cases = [{"case_id": f"c{n}", "input": f"Question {n}?"} for n in range(len(before))]
    return [
        scored_run(
            project,
            [
                {"case_id": f"c{n}", "model": f"model-of-{name}", **fields}
                | (answer if isinstance(answer, dict) else {"final_answer": answer})
                for n, answer in enumerate(answers)
            ],
            cases,
            name=name,
        )
        for name, answers in [("old-release", before), ("new-release", after)]
    ]


@pytest.fixture
def runs(project):
    """The new answers are the good ones."""
    return runs_of(project, [f"Poor {n}." for n in range(12)], [f"Good {n}." for n in range(12)])


def by_merit(request):
    return json.dumps({"reason": "Good.", "winner": "A" if "Good" in str(document_of(request)["answer_A"]) else "B"})


def document_of(request):
    return json.loads(request["messages"][-1]["content"])


def summary(base, run):
    return Choices(Pairing(base, run)).summary()


def judged(base, run, settings=JUDGED):
    judge_pairs(ask_judge(Pairing(base, run), run.project.config.overlaid(settings)).pk)
    return summary(base, run)


def counts(found):
    return found.wins, found.losses, found.ties, found.inconsistent, found.unscored


def load(runs, *rows):
    return import_preferences(
        Pairing(*runs), Upload("p.csv", "\n".join(["case_id,reviewer,preferred", *rows]).encode())
    )


def test_the_reference_pairs_by_command(evalhub, replay, tmp_path):
    replay("data/pairs/judge-replies.jsonl")
    data = shared("data/pairs")
    expected = json.loads((data / "expected.json").read_text())
    for name in ("base", "run"):
        evalhub("run", "--cases", data / "cases.jsonl", "--traces", data / f"{name}.jsonl", "--name", name)
    evalhub("import", "preferences", data / "preferences.csv", "--run", "run", "--against", "base")
    for model in ("gpt-3.5", "gpt-4"):
        (tmp_path / "evalhub.toml").write_text(f'[models]\nprimary_judge = "{model}"')
        found = evalhub.json("side-by-side", "base", "run")
        assert {key: found[key] for key in expected[model]} == pytest.approx(expected[model], abs=1e-5)
        assert (found["pairs"], found["unscored"], found["human"]["n"]) == (expected["pairs"], 0, expected["pairs"])
        assert found["human"]["win_rate"] == pytest.approx(expected["human_win_rate"], abs=1e-5)
    assert len(evalhub("export", "preferences").stdout.splitlines()) == expected["pairs"]
    assert "Pairs in the sample: 5" in evalhub("review", "sample", "run", "--against", "base", "--budget", "5").stdout


def test_identical_answers_and_crashes_cost_no_call(project, judge):
    judge.reply = by_merit
    found = judged(*runs_of(project, ["Same.", "Fine.", "Poor."], ["Same.", {"error": "Boom"}, "Good."]))
    assert (counts(found), len(judge.requests)) == ((1, 1, 1, 0, 0), 2)
    assert "release" not in str(judge.requests)


def test_a_judge_that_favours_a_position_decides_nothing(runs, judge):
    judge.reply = lambda _: '{"reason": "", "winner": "A"}'
    found = judged(*runs)
    assert (counts(found), found.win_rate) == ((0, 0, 0, 12, 0), 0.5)
    assert "neither is clearly better" in found.sentence


def test_asking_again_pays_only_for_what_failed(runs, judge):
    judge.reply = lambda request: "No." if "Good 3." in str(document_of(request)["answer_A"]) else by_merit(request)
    assert counts(judged(*runs)) == (11, 0, 0, 0, 1)
    judge.reply, judge.requests[:] = by_merit, []
    assert counts(judged(*runs)) == counts(judged(*runs)) == (12, 0, 0, 0, 0)
    assert counts(judged(*runs[::-1])) == (0, 12, 0, 0, 0)
    assert len(judge.requests) == 1


def test_the_spending_cap_stops_the_judge_and_the_sentence_concludes_nothing(runs, judge):
    judge.reply = by_merit
    priced = {"prices": {"judge": {"input": 1000, "output": 0}}, "cap_per_run": 15}
    settings = JUDGED | {"cost": priced, "evaluation": {"concurrency": 1}}
    found = judged(*runs, settings)
    assert (found.status, found.wins, found.cost) == ("paused", 8, 16)
    assert "is better" not in found.sentence
    assert judged(*runs, settings).wins == 8
    assert "so new-release is better" in judged(*runs, settings | {"cost": priced | {"cap_per_run": 99}}).sentence


def test_a_judge_that_is_down_gives_no_win_rate(runs, judge):
    judge.reply = lambda _: Raw(401, "No")
    found = judged(*runs)
    assert (found.status, found.unscored, found.win_rate, found.sentence) == ("paused", 12, None, "")


def test_people_correct_the_judge_on_a_sample(runs, judge, reviewer, second):
    judge.reply = by_merit
    judged(*runs)
    drawn, _ = draw_pairs(Pairing(*runs), reviewers=2, budget=8, seed=1)
    for pair in drawn:
        for user in (reviewer, second):
            prefer(pair, user, "run" if pair == drawn[0] else "base")
    by_hand = next(pair for pair in Pairing(*runs).pairs if pair not in drawn)
    prefer(by_hand, reviewer, "run")
    people = summary(*runs).human
    assert (people.n, people.win_rate, people.outside_sample, people.kappa) == (8, pytest.approx(1 / 8), 1, 1)
    assert re.fullmatch(
        r"People prefer new-release in 1 of 8 pairs and old-release in 7: a human-corrected win rate of 13% .*"
        r"kappa is 1.00 \(n = 8\); the judge agrees with people on 2 of 9\.",
        closing_sentence(*runs),
    )


def test_pairs_picked_by_hand_are_not_called_a_sample(runs):
    load(runs, *(f"c{n},ann,run" for n in range(10)))
    assert "not a random sample" in closing_sentence(*runs)
    assert "better" not in closing_sentence(*runs)
    load(runs, "c10,ann,run", "c11,ann,tie")
    assert "so new-release is better" in closing_sentence(*runs)


def test_an_excluded_reviewer_counts_for_nothing_and_gets_no_pairs(project, runs, reviewer):
    load(runs, "c0,ann,run", "c0,reviewer,base", "c1,reviewer,base")
    draw_pairs(Pairing(*runs), reviewers=2, budget=12, seed=1)
    project.exclusions.create(reviewer=reviewer)
    found = summary(*runs)
    assert (found.human.n, found.human.wins, found.excluded, claim_pair(project, reviewer)) == (1, 1, 2, None)


def test_drawing_again_only_changes_the_size(runs):
    first, _ = draw_pairs(Pairing(*runs), reviewers=2, budget=4, seed=1)
    longer, _ = draw_pairs(Pairing(*runs), reviewers=2, budget=6, seed=2)
    assert longer[:4] == first
    draw_pairs(Pairing(*runs), reviewers=2, budget=3, seed=3)
    assert summary(*runs).waiting == 3


def test_choices_serve_a_rescore_and_the_reverse_comparison(runs, judge):
    judge.reply = by_merit
    base, run = runs
    judged(base, run)
    load(runs, "c0,ann,run", "c1,ann,run")
    again = scored(rescore(run, run.config))
    found = summary(again, base)
    assert (found.losses, found.human.losses) == (12, 2)
    assert (ratings_lost_with(run), ratings_lost_with(base)) == (0, 2)
    delete_run(base)
    assert (Preference.objects.count(), PairCall.objects.count()) == (0, 0)


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("c1,ann,left", "must be base, run or tie"),
        ("c99,ann,run", "c99"),
        ("c0,Ann,base", "line 2"),
        ("c1,,run", "reviewer"),
    ],
)
def test_a_bad_row_stops_the_whole_file(runs, row, problem):
    with pytest.raises(UserError, match=problem):
        load(runs, "c0,ann,run", row)
    assert not Preference.objects.exists()


def test_an_export_imports_back_and_an_old_file_undoes_nothing(project, runs):
    load(runs, "c0,ann, Run ")
    exported = rows_as_upload("export", preference_rows(project, None, None)[0])
    assert import_preferences(Pairing(*runs), exported).unchanged == 1
    with pytest.raises(UserError, match="other way round"):
        import_preferences(Pairing(*runs[::-1]), exported)
    assert [row["preferred"] for row in preference_rows(project, *runs)[0]] == ["base"]
    assert load(runs, "c0,ann,base").changed == 1
    assert load(runs, "c0,ann,run").outdated_lines == [2]
    assert import_preferences(Pairing(*runs), exported).outdated_lines == [1]
    assert Preference.objects.get().preferred == "base"


def test_a_pair_is_given_to_no_more_people_than_it_needs(project, runs, reviewer, second, lead):
    draw_pairs(Pairing(*runs), reviewers=2, budget=2, seed=1)
    one, two, three = (claim_pair(project, user) for user in (reviewer, second, lead))
    assert one == two != three


def test_erased_answers_are_not_identical_and_are_never_sent(project, runs, judge):
    erase_traces(project, list(project.traces.values_list("pk", flat=True)))
    assert (counts(judged(*runs)), judge.requests) == ((0, 0, 0, 0, 12), [])


def test_no_page_tells_a_reviewer_which_side_is_which_version(project, judge, reviewer, second, lead, api):
    judge.reply = by_merit

    def chat(prompt, answer):
        turns = [("system", prompt), ("user", "Question 0?"), ("assistant", answer)]
        return {"messages": [{"role": role, "content": text} for role, text in turns]}

    runs = runs_of(project, [chat("prompt-v1", "Poor.")], [chat("prompt-v2", "Good.")], latency_ms=4321)
    judged(*runs)
    [pair], _ = draw_pairs(Pairing(*runs), reviewers=3, budget=1, seed=1)
    client, pages = client_for(reviewer), []
    pages.append(client.post(url("reviews:next", project), follow=True).text)
    client.post(url("reviews:rate_pair", project, pair.pk), {"side": "left", "note": "the-secret-note"})
    paths = set(addresses(project, {pair.pk, *(run.pk for run in runs)}))
    pages += [body(client.get(path)) for path in paths]
    assert set(re.findall("Poor|Good", pages[0])) == {"Poor", "Good"}
    telling = rf"release|model-of|prompt-v|4,?321|\bbase\b|{pair.answer_id[2:10]}|{pair.seed}"
    assert not re.findall(telling, "".join(page for page in pages if "openapi" not in page))

    def showing(client):
        return {path for path in paths if "the-secret-note" in body(client.get(path))}

    assert showing(client_for(second)) == showing(client_for(lead)) == showing(api) == set()
    stop_asking(Pairing(*runs).stored)
    assert showing(client_for(second)) == set()
    assert url("compare", project, runs[1].pk) in showing(client_for(lead))


def test_the_page_is_the_same_whichever_version_is_on_the_left(project, runs, reviewer):
    [pair, _], _ = draw_pairs(Pairing(*runs), reviewers=1, budget=2, seed=1)
    client, pages = client_for(reviewer), {}
    for pair.seed in range(20):
        pair.save(update_fields=["seed"])
        page = client.post(url("reviews:next", project), headers={"X-Workbench": "1"}).text
        left = re.search("Good|Poor", page)[0]
        assert (left == "Good") == (pair.sides_for(reviewer.pk)["left"] == "run")
        pages[left] = re.sub(r'Good|Poor|name="(csrfmiddlewaretoken|owner)" value="[^"]+"', "", page)
    assert pages["Good"] == pages["Poor"]


def test_a_lead_who_has_read_the_comparison_is_not_blind(project, runs, lead):
    page = client_for(lead).get(url("compare", project, runs[1].pk)).text
    assert all(part in page for part in ["Question 0?", "<del>Poor </del>0.", "<ins>Good </ins>0."])
    prefer(Pairing(*runs).store()[0], lead, "run")
    assert summary(*runs).human.not_blind == 1


def test_one_key_chooses_and_a_choice_made_offline_arrives(transactional_db, project, runs, reviewer, page_for):
    drawn, _ = draw_pairs(Pairing(*runs), reviewers=1, budget=3, seed=1)
    page = page_for(reviewer, url("reviews:rate", project))

    def choose_the_good_one(done):
        page.get_by_text(f"{done} rated today").wait_for()
        page.keyboard.press("1" if "Good" in page.locator(".columns section").first.inner_text() else "ArrowRight")

    choose_the_good_one(0)
    page.get_by_text("1 rated today").wait_for()
    page.keyboard.press("b")
    page.get_by_text("You are editing your choice.").wait_for()
    page.locator("#rating:focus").wait_for()
    page.keyboard.press("3")
    page.get_by_text(f"{drawn[1].label} · 1 rated today").wait_for()
    page.route("**/rate/pairs/**", lambda route: route.abort())
    choose_the_good_one(1)
    page.locator("#offline").wait_for()
    page.goto("about:blank")
    page.unroute("**/rate/pairs/**")
    page.go_back()
    page.get_by_text("has now been sent to the server").wait_for()
    assert list(Preference.objects.values_list("preferred", flat=True)) == ["tie", "run"]
