import json
import random
from datetime import timedelta

import pytest
from django.utils import timezone

from evalhub.maintenance.erasure import erase
from evalhub.projects.projects import change_settings, open_suite
from feedback import drafts, naming, periodic, ranking, topics, triage
from feedback.models import Draft, Embedding, Grouping, Topic
from feedback.parsing.similarity import PAIRS, PROBES
from feedback.parsing.topics import group_by_topic
from tests.factories import client_for, url
from tests.judge import Raw

REFUND = ["Where is my refund?", "Still no money back", "退款还没到账"]
PARCEL = ["My parcel is late", "快递到哪了"]
MEANING = {text: group[0] for group in [REFUND, PARCEL, *PAIRS] for text in group}


class Models:
    """Scripted embeddings and names. `shared` is the part that all vectors have in common."""

    def __init__(self, judge):
        self.embedded, self.named, self.shared, self.size, self.most = [], [], 0, 200, 100
        self.failure = self.names = None
        judge.reply = self.reply

    def reply(self, request):
        if "messages" in request:
            self.named.append(listed := json.loads(request["messages"][-1]["content"])["topics"])
            names = [{"number": each["number"], "name": f"About {MEANING[each['questions'][0]]}"} for each in listed]
            return self.names or json.dumps({"topics": names})
        if self.failure:
            return self.failure
        if len(request["input"]) > self.most or "forbidden" in request["input"]:
            return Raw(400, {"error": {"message": "No."}})
        self.embedded += [text for text in request["input"] if text not in PROBES]
        data = [{"index": n, "embedding": self.vector(text)} for n, text in enumerate(request["input"])]
        return Raw(200, {"data": data[::-1]})

    def vector(self, text):
        meaning, wording = random.Random(MEANING.get(text, text)), random.Random(f"wording {text}")
        return [self.shared + meaning.gauss() + 0.7 * wording.gauss() for _ in range(self.size)]


@pytest.fixture
def models(project, judge):
    change_settings(project, {"models": {"embedding": "vectors", "primary_judge": "namer"}})
    return Models(judge)


@pytest.fixture
def complain(project, load):
    def run(*questions, days_ago=0, source="", **fields):
        when, first = (timezone.now() - timedelta(days=days_ago)).isoformat(), project.feedback_events.count()
        rows = [
            {"id": f"e{n}", "query": q, "rating": "down", "timestamp": when} for n, q in enumerate(questions, first)
        ]
        settings = {"models": project.config.models.model_dump()}
        load([row | fields for row in rows], source)
        change_settings(project, settings)
        topics.regroup(project)

    return run


def grouped():
    return sorted(sorted(topic.drafts.values_list("case__current__input", flat=True)) for topic in Topic.objects.all())


def topic_of(question):
    return Draft.objects.get(case__current__input=question).topic


@pytest.mark.parametrize("shared", [0, 3])
def test_one_complaint_in_two_languages_is_one_topic_whatever_the_model_s_range(models, complain, shared):
    models.shared = shared
    complain(*REFUND, *PARCEL, "Something else")
    assert grouped() == sorted(map(sorted, [REFUND, PARCEL, ["Something else"]]))
    assert topic_of(PARCEL[1]).name == "About My parcel is late"


def test_each_question_and_each_name_is_paid_for_once(project, models, complain):
    complain(*REFUND[:2], "I am a@example.com")
    first = topic_of(REFUND[0])
    complain(*REFUND)
    assert sorted(text for text in models.embedded if text in REFUND) == sorted(REFUND)
    assert "a@example.com" not in str(models.embedded)
    assert (topic_of(REFUND[2]), len(models.named)) == (first, 1)


@pytest.mark.parametrize(
    "failure",
    [Raw(500), Raw(400), Raw(200, "<html>"), Raw(200, {"data": []}), Raw(200, {"data": [{"embedding": [0]}]})],
)
def test_a_failing_endpoint_is_shown_and_loses_nothing(project, lead, models, complain, failure):
    complain(*REFUND)
    first, models.failure = topic_of(REFUND[0]), failure
    complain(*PARCEL)
    assert grouped() == sorted(map(sorted, [REFUND, PARCEL[:1], PARCEL[1:]]))
    assert "The embedding model failed" in client_for(lead).get(url("feedback:triage", project)).text

    models.failure = None
    Grouping.objects.update(grouped_at=timezone.now() - topics.LONG_REST)
    topics.regroup_due()
    assert grouped() == sorted(map(sorted, [REFUND, PARCEL]))
    assert (topic_of(REFUND[0]), topic_of(REFUND[0]).name) == (first, first.name)
    assert "The embedding model failed" not in client_for(lead).get(url("feedback:triage", project)).text


def test_a_small_batch_limit_or_a_refused_question_stops_nothing(models, complain):
    models.most = 3
    complain(*REFUND, "forbidden", *PARCEL)
    assert grouped() == sorted(map(sorted, [REFUND, PARCEL]))


def test_another_model_under_the_same_name_embeds_everything_again(project, models, complain):
    complain(*REFUND)
    models.size = 300
    complain(*PARCEL)
    topics.regroup(project)
    assert grouped() == sorted(map(sorted, [REFUND, PARCEL]))


def test_naming_a_model_regroups_at_the_next_tick_and_never_in_a_page(project, lead, judge, complain):
    complain(*PARCEL)
    models = Models(judge)
    change_settings(project, {"models": {"embedding": "vectors"}})
    assert "will be grouped again" in client_for(lead).get(url("feedback:triage", project)).text
    assert not models.embedded
    topics.regroup_due()
    assert grouped() == [sorted(PARCEL)]


@pytest.mark.parametrize("reply", ["Sorry.", '{"topics": [{"number": 9, "name": "x"}, 1]}', Raw(500)])
def test_a_judge_that_gives_no_names_is_shown(project, lead, models, complain, reply):
    models.names = reply
    complain(*PARCEL)
    assert topic_of(PARCEL[0]).named_by == "words"
    assert "could not name" in client_for(lead).get(url("feedback:triage", project)).text


@pytest.mark.parametrize(
    ("questions", "name"),
    [
        (["Exchange rate vs the bank", "What does exchange rate mean?", "Is the exchange rate fair"], "Exchange rate"),
        (["Order A1001: gift card refund", "gift card refund please"], "Gift card refund"),
        (["怎么修改收货地址", "请问可以修改收货地址吗"], "修改收货地址"),
    ],
)
def test_a_name_is_a_phrase_from_the_questions(questions, name):
    assert [group.name for group in group_by_topic(questions, [1] * len(questions))] == [name]


def test_a_renamed_topic_outlives_its_drafts_and_an_older_page(project, lead, complain):
    complain("refund late", "refund very late")
    topic, client = topic_of("refund late"), client_for(lead)
    page = client.get(url("feedback:drafts", project), {"topic": topic.pk})
    version = ".".join(page.context["form"]._versions)
    for name in ("Slow <b>refunds", "Older"):
        client.post(url("feedback:rename_topic", project, topic.pk), {"name": name, "version": version})
    triage.reject(project, project.cases.all())
    complain("my refund is late again", "voucher")
    assert (topic_of("my refund is late again"), Topic.objects.get(pk=topic.pk).name) == (topic, "Slow <b>refunds")
    assert "Slow &lt;b&gt;refunds" in client.get(url("feedback:triage", project)).text


def test_two_renamed_topics_are_not_merged(project, judge, complain):
    complain(*PARCEL)
    for question in PARCEL:
        naming.rename(topic_of(question), question)
    Models(judge)
    change_settings(project, {"models": {"embedding": "vectors"}})
    topics.regroup(project)
    assert [topic_of(question).name for question in PARCEL] == PARCEL


@pytest.mark.database_engine
def test_topics_rank_by_people_and_by_growth(project, complain):
    def ranked(**order):
        sizes = ranking.ranked_topics(project, drafts.queue(project), **order)
        return [(size.topic.name, size.users, size.growth) for size in sizes]

    complain(*["invoice"] * 9, user_id="one")
    complain(*["refund"] * 3)
    complain("voucher", user_id="two")
    complain("voucher", user_id="three")
    assert ranked() == [("Refund", 3, None), ("Voucher", 2, None), ("Invoice", 1, None)]
    complain(*["refund"] * 4, days_ago=8)
    assert ranked(by_growth=True) == [("Voucher", 2, 2), ("Invoice", 1, 1), ("Refund", 3, -1)]


@pytest.mark.database_engine
def test_erasure_takes_vectors_and_names_and_leaves_other_topics(project, models, complain):
    complain(REFUND[0], "Zebulon was rude", user_id="leaver")
    complain(*REFUND[1:], *PARCEL, user_id="stayer")
    naming.rename(topic_of("Zebulon was rude"), "Complaint about Zebulon")
    naming.rename(topic_of(PARCEL[0]), "Parcel is late")
    erase(project, ["leaver"])
    assert sorted(Topic.objects.values_list("name", flat=True)) == ["", "", "Parcel is late"]
    assert Embedding.objects.count() == 4
    topics.regroup(project)
    assert grouped() == sorted(map(sorted, [REFUND[1:], PARCEL]))


def test_erasure_finds_a_name_whose_draft_has_expired(project, complain):
    complain("Zebulon was rude", user_id="leaver")
    Draft.objects.update(last_heard_at=timezone.now() - timedelta(days=15))
    periodic.clean_up()
    erase(project, ["leaver"])
    assert Topic.objects.get().name == ""


def test_an_erasure_during_a_call_is_not_undone(project, models, complain, monkeypatch):
    from feedback import embeddings

    def embed_and_erase(channel, model, texts, timeout, embed=embeddings.embed):
        if "Zebulon was rude" in texts:
            erase(project, ["leaver"])
        return embed(channel, model, texts, timeout)

    monkeypatch.setattr(embeddings, "embed", embed_and_erase)
    complain("Zebulon was rude", user_id="leaver")
    assert (Embedding.objects.count(), Topic.objects.count()) == (0, 0)


def test_the_correct_answer_is_written_beside_the_bad_one(project, lead, complain):
    complain("When?", answer="Never.")
    case, client = project.cases.get(), client_for(lead)
    assert client.get(url("feedback:draft", project, case.pk)).context["bad_answer"] == "Never."
    client.post(url("feedback:draft", project, case.pk), {"answer": "Monday.\r\nAt nine.", "accept": ""})
    assert project.cases.get(status="active").record.expected_answer == "Monday.\nAt nine."


def test_a_source_remembers_its_suite(project, lead, complain):
    def accept(*questions, suite=""):
        pks = list(project.cases.filter(current__input__in=questions).values_list("pk", flat=True))
        client_for(lead).post(url("feedback:decide", project), {"action": "accept", "cases": pks, "suite": suite})

    complain("A", "B", source="app")
    complain("C", "D", source="phone")
    accept("A", suite="mobile")
    assert client_for(lead).get(url("feedback:triage", project)).context["suite"] == "mobile"
    accept("C", suite="voice")
    assert client_for(lead).get(url("feedback:triage", project)).context["suite"] == ""
    accept("B", "D")
    joined = [
        sorted(case.record.input for case in open_suite(project, name).cases.all()) for name in ("mobile", "voice")
    ]
    assert joined == [["A", "B"], ["C", "D"]]
