"""Every form, sent twice and then from a stale page. A new form or button fails here until it has a ``Press``."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from pathlib import Path

import pytest
from django.db import transaction
from django.forms import model_to_dict
from django.test import Client
from django.urls import reverse

from evalhub.common.files import rows_as_upload
from evalhub.core.messages import message
from evalhub.live.intake import receive_traces
from evalhub.models import Case, Project, Role, Run, SavedFigures, User
from evalhub.models.alerts import Delivery
from evalhub.models.judges import JudgeEndpoint
from evalhub.models.schedules import Schedule, ScheduledRun
from evalhub.projects import members
from evalhub.projects.projects import change_settings
from evalhub.runs import states
from feedback import health
from feedback.models import Draft
from feedback.uploads import hold_for_preview
from reviews import calibration
from reviews.assignment import State, skip
from reviews.models import Assignment
from reviews.notes_trials import start_trial
from reviews.ratings import rate
from reviews.sampling import draw_sample
from reviews.side_by_side.judging import ask_judge
from reviews.side_by_side.pairing import Pairing
from reviews.side_by_side.preferences import claim_pair, draw_pairs
from tests.factories import PASSWORD, answers, client_for, member, scored, scored_run, started_run, url
from tests.judge import DIMENSIONS, by_answer
from tests.maintenance.stores import PERSON, contents, filled_project, talk
from tests.receivers import Receiver
from tests.reviews.people import load
from tests.reviews.people import row as rating_row
from tests.reviews.test_earlier_ratings import REWORDED, edited
from tests.web.html_forms import Page
from tests.web.test_access import PAGES
from tests.web.test_query_counts import address, earlier_than, grow

pytestmark = pytest.mark.database_engine

# A form, or a button that makes its form do something else.
SENDER = re.compile(r'<(form(?=[^>]* method="post")|button(?![^>]* hidden)(?=[^>]* (?:name|formaction)=))')
COMPLAINT = {"id": "new", "rating": 1, "query": "Why?"}
ONLY_FOR_THE_SESSION = {"base.html", "partials/language.html", "accounts/sign_in.html"}


@dataclass
class Press:
    """Two tabs show ``page``. The first is sent twice, and acts once. The second, now stale, changes nothing."""

    page: str | Callable  # a URL's name, or a method of ``Store`` that prepares a page and returns its path
    button: str = ""  # how its label begins
    typed: dict = field(default_factory=dict)  # a callable value is given the ``Store``
    stale: dict = field(default_factory=dict)  # what the second tab types instead, and must get back
    meanwhile: Callable | None = None  # a change to try the second tab against, in place of the first tab's
    asks: bool = False  # a second page asks for confirmation
    adds: bool = False  # the second tab may add rows of its own
    stores: bool = True
    user: str | None = "owner"  # an attribute of the ``Store``


class Store:
    """A project with something on every page, and the steps that bring out its rarer forms."""

    def __init__(self, project):
        self.project, self.owner = project, User.objects.create_superuser("owner", password=PASSWORD)
        self.run = grow(project, self.owner, 2)
        self.idler = member(project, "idler", Role.REVIEWER)
        self.draft = Draft.objects.filter(case__status="draft").last().case
        self.earlier = project.runs.on_trend().filter(suite=self.run.suite).earliest("pk")

    @cached_property
    def paths(self):
        return dict(zip(dict(PAGES), address(" ".join(dict(PAGES).values()), self.run).split(), strict=True))

    def disagreements(self):
        traces = answers(*[5] * 30)
        cases = [{"case_id": trace["case_id"], "input": trace["input"]} for trace in traces]
        self.disputed = scored_run(self.project, traces, cases)
        load(self.disputed, *(rating_row(f"c{n}", name, 1) for n in range(1, 31) for name in ("ann", "bo")))
        return url("reviews:improve_judge", self.project, self.disputed.pk)

    def tried_notes(self):
        path = self.disagreements()
        scored(start_trial(self.disputed, self.disputed.config.dimensions[0], "Be strict.").run)
        return path

    def paused_run(self):
        states.pause(run := started_run(self.project, answers(5)), message("channel.quota_spent"))
        return run.get_absolute_url()

    def cancel_runs(self):
        states.cancel(self.project.runs.latest("pk"))

    def run_with_unscored(self):
        self.run.results.update(verdict="unscored", score=None, judge_failed=True)
        SavedFigures.objects.all().delete()
        return self.paths["run"]

    def baseline(self):
        states.pin_baseline(self.run)
        return self.paths["run"]

    def pin_another(self):
        others = self.run.suite.runs.on_trend().exclude(pk__in=[self.run.pk, self.earlier.pk])
        states.pin_baseline(others.first())

    def run_with_own_settings(self):
        scored_run(self.project, answers(5), config={"evaluation": {"min_score": 0.5}})
        self.project.runs.update(own_settings={"evaluation": {"min_score": 0.5}})
        return self.paths["settings"]

    def suite_with_own_settings(self, min_score=0.5):
        self.project.refresh_from_db()
        change_settings(self.project, {"suites": {"default": {"evaluation": {"min_score": min_score}}}})
        return self.paths["gate_settings"] + "?suite=default"

    def change_suites_pass_mark(self):
        self.suite_with_own_settings(0.6)

    def saved_endpoint(self):
        JudgeEndpoint.objects.create(project=self.project, base_url="http://127.0.0.1/v1", api_key="first")
        return self.paths["judge_endpoint"]

    def change_key(self):
        JudgeEndpoint.objects.update(api_key="second")

    def change_pass_mark(self):
        self.project.refresh_from_db()
        change_settings(self.project, {"evaluation": {"min_score": 0.9}})

    def incomparable_runs(self):
        run = scored_run(self.project, answers(5, 5, 5), config={"rules": [{"type": "limits", "max_tokens": 9}]})
        return f"{url('compare', self.project, run.pk)}?base={self.earlier.pk}"

    def idle_schedule(self):
        ScheduledRun.objects.all().delete()
        return self.paths["schedules"]

    def change_schedule(self):
        Schedule.objects.update(trials=7)

    def add_schedule(self):
        Schedule.objects.create(suite=self.run.suite, agent=self.project.agents.get(), every="never")

    def change_destination(self):
        self.project.destinations.update(name="renamed")

    def undelivered_alert(self):
        for alert in self.project.alerts.all():
            Delivery.objects.get_or_create(alert=alert, destination=self.project.destinations.get())
        Delivery.objects.update(state="failed")
        return self.paths["alerts"]

    def fixed_failure(self):
        self.project.failure_types.update(state="fixed", fixed_at=self.run.created_at)
        return self.paths["failure_type"]

    def checked_failure(self):
        self.project.failure_types.update(is_checked=True)
        return self.paths["failure_type"]

    def rule_failures(self):
        trace = {"case_id": "new", "input": "?", "tool_calls": [], "required_tools": ["find"]}
        scored_run(self.project, [trace], suite="ruled")
        return self.paths["failure_types"]

    def draft_as_case(self):
        return self.draft.get_absolute_url()

    def reject_drafts(self):
        self.project.cases.filter(status="draft").update(status="rejected")

    def retired_case(self):
        self.project.cases.filter(case_id="c1").update(
            status=Case.Status.RETIRED, status_changed_at=self.run.created_at
        )
        return self.paths["feedback:retirement"]

    def case_due_to_retire(self):
        rows = answers(*[5] * 12)
        for month in (1, 2):
            run = scored_run(self.project, rows, [{"case_id": row["case_id"], "input": row["input"]} for row in rows])
            Run.objects.filter(pk=run.pk).update(created_at=run.created_at.replace(year=2020, month=month, day=1))
        self.project.runs.filter(created_at__year__gt=2020).update(branch="old")
        assert health.retirement(self.project).proposed
        return self.paths["feedback:retirement"]

    def topic(self):
        Draft.objects.update(topic=(topic := self.project.feedback_topics.first()), grouped=True)
        return f"{self.paths['feedback:drafts']}?topic={topic.pk}"

    def preview(self):
        return hold_for_preview(self.project, rows_as_upload("new.json", [COMPLAINT]), None).get_absolute_url()

    def live_result(self):
        receive_traces(self.project, [talk("new", trace_id="new")])
        result = self.project.live_traces.get(external_id="new").result
        scored(result.run)
        return result.get_absolute_url()

    def live_session(self):
        self.live_result()
        return reverse("session", args=[self.project.slug, self.project.live_traces.get(external_id="new").result_id])

    def live_traces(self):
        self.live_result()
        return self.paths["traces"]

    def invitation(self):
        return f"/join/{members.invite(self.project, Role.REVIEWER)}/"

    def excluded_reviewer(self):
        client_for(self.owner).post(self.paths["reviews:exclusion"], {"reviewer": "owner", "action": "exclude"})
        return self.paths["reviews:agreement"]

    def idle_bench(self):
        Assignment.objects.filter(reviewer=self.owner).delete()
        return self.paths["reviews:rate"]

    def judge_at_work(self):
        ask_judge(Pairing(earlier_than(self.run), self.run), self.project.config)
        return self.compared_runs()

    def pairs_waiting(self):
        draw_pairs(Pairing(earlier_than(self.run), self.run), reviewers=2, budget=2, seed=0)
        return self.compared_runs()

    def pair_on_the_bench(self):
        self.pairs_waiting()
        claim_pair(self.project, self.owner)
        return self.idle_bench()

    def compared_runs(self):
        return f"{self.paths['compare']}?base={earlier_than(self.run).pk}"

    def skipped_item(self):
        item = Assignment.objects.get(reviewer=self.owner).item
        skip(item, self.owner, State.CASE_WRONG, "Wrong.")
        return item.get_absolute_url()

    def begun_item(self):
        rate(Assignment.objects.get(reviewer=self.owner).item, self.owner, dict.fromkeys(DIMENSIONS, 3))
        return self.paths["reviews:batches"]

    def short_batch(self):
        change_settings(self.project, {"human_review": {"min_reviewers": 3}})
        return self.paths["reviews:batch"]

    def unsampled_run(self):
        return url("reviews:sample", self.project, self.earlier.pk)

    def reworded_sample(self):
        self.disagreements()
        draw_sample(self.disputed, budget=30, seed=1)
        after = edited(self.disputed, REWORDED)
        return url("reviews:sample", self.project, after.pk)

    def disagreement(self):
        self.project.calibration_rounds.all().delete()
        run = grow(self.project, self.owner, 5)
        return url("reviews:rubric_agreement", self.project, run.rubric_id)

    def sharpened_round(self):
        round = self.project.calibration_rounds.get()
        criterion = next(each for each in round.rubric.criteria if each.name == "format")
        calibration.revise_rubric(round, [criterion.model_copy(update={"description": "Is it tidy?"})])
        return round.get_absolute_url()

    def round_with_new_answers(self):
        self.project.runs.filter(kind="suite").update(branch="old")
        path = self.sharpened_round()
        self.project.refresh_from_db()
        scored_run(self.project, [{"case_id": "new", "input": "New?", "final_answer": "New at level 5."}])
        return path


def rows(*listed):
    return ("rows.json", json.dumps(listed).encode())


def levels(level):
    return {f"level_{place}": level for place in range(len(DIMENSIONS))}


def edit(page, name, first, second, button="", **typed):
    return Press(page, button, typed | {name: first}, {name: second})


RATINGS = rows({"case_id": "c1", "reviewer": "outside", **dict.fromkeys(DIMENSIONS, 3)})
OWNER, DRAFT = attrgetter("owner.pk"), attrgetter("draft.pk")
PRESSES = [
    Press("projects", typed={"name": "Second"}),
    Press("password", typed={"old_password": PASSWORD, "new_password1": "new phrase", "new_password2": "new phrase"}),
    Press(Store.invitation, typed={"username": "new", "password1": PASSWORD, "password2": PASSWORD}, user=None),

    Press("new_run", typed={"traces": rows(*answers(5))}, adds=True),
    Press("run", "Rescore", adds=True),
    Press("run", "Pin as", meanwhile=Store.pin_another),
    Press(Store.baseline, "Unpin", meanwhile=Store.pin_another),
    Press(Store.paused_run, "Resume", meanwhile=Store.cancel_runs),
    Press(Store.paused_run, "Cancel"),
    Press(Store.run_with_unscored, "Retry"),
    Press("delete_run", "Delete", meanwhile=Store.begun_item),
    Press(Store.incomparable_runs, "Rescore with"),

    Press("new_schedule", typed={"suite": attrgetter("run.suite_id")}),
    edit("edit_schedule", "trials", "13", "17"),
    Press("edit_schedule", "Remove", meanwhile=Store.change_schedule),
    Press(Store.idle_schedule, "Run now"),
    Press("new_agent", typed={"name": "Second", "model": "m"}),
    edit("edit_agent", "name", "First name", "Second name"),
    Press("edit_agent", "Remove", meanwhile=Store.add_schedule),
    Press("schedules", "Test call", stores=False),

    edit("new_case", "input", "First text?", "Second text?", case_id="new"),
    edit("edit_case", "input", "First text?", "Second text?"),
    Press("import_cases", typed={"file": rows({"case_id": "new", "input": "Why?"})}),
    Press("case", "Retire"),
    Press("cases", "Apply", {"all_matching": "on", "action": "risk", "risk_level": "high"}, {"risk_level": "low"}),
    Press(Store.draft_as_case, "Accept", meanwhile=Store.reject_drafts),

    edit("failure_type", "name", "First name", "Second name", "Save"),
    Press("failure_type", "Add the comment", {"text": "Seen again."}, adds=True),
    Press("failure_type", "Mark as fixed"),
    Press("failure_type", "Check every run"),
    Press("failure_type", "Delete this type", meanwhile=Store.fixed_failure),
    Press(Store.fixed_failure, "Reopen"),
    Press(Store.checked_failure, "Stop checking"),
    Press("notes", "Make a type", {"name": "Rude"}),
    Press(Store.rule_failures, "Make a type"),

    Press("alerts", "Dismiss"),
    Press(Store.undelivered_alert, "Send again"),
    edit("edit_destination", "name", "First name", "Second name"),
    Press("edit_destination", "Remove", meanwhile=Store.change_destination),
    Press("destinations", "Send a test", stores=False),

    edit("settings", "evaluation__min_score", "0.61", "0.62"),
    edit("judge_endpoint", "base_url", "http://127.0.0.1/first", "http://127.0.0.1/second"),
    Press(Store.saved_endpoint, "Remove the endpoint", meanwhile=Store.change_key),
    Press("settings", "Test the judge", stores=False),
    edit("cost_settings", "cost__currency", "EUR", "JPY"),
    edit("rubric_settings", "form-0-description", "First text?", "Second text?"),
    edit("edit_rule", "weight", "13", "17"),
    Press("new_rule", typed={"max_tokens": "9"}, adds=True),
    Press("edit_rule", "Delete"),
    Press(Store.suite_with_own_settings, "Use the project’s value", meanwhile=Store.change_suites_pass_mark),
    Press(Store.suite_with_own_settings, "Remove all", meanwhile=Store.change_suites_pass_mark),
    Press(Store.run_with_own_settings, "Use these settings", meanwhile=Store.change_pass_mark),
    Press("members", "Make an invitation", adds=True),
    Press("members", "Change", {"role": str(Role.ADMIN.value)}, {"role": str(Role.REVIEWER.value)}),
    Press("members", "Password link", adds=True),
    Press("members", "Remove", asks=True),
    Press("members", "Withdraw"),
    Press("keys", typed={"name": "Second"}, adds=True),
    Press("keys", "Revoke", asks=True),
    Press("data_settings", "Save", {"days": "313"}, {"days": "317"}, asks=True),
    Press("data_settings", "Find this user’s data", {"user_id": PERSON}, asks=True, adds=True),
    Press("data_settings", "Delete the project", {"name": "refunds"}),

    Press("reviews:rate", "Save", levels("4") | {"note": "First note"}, {"note": "Second note"}),
    Press("reviews:rate", "1", {"skip": "cannot_tell"}),
    Press("reviews:rate", "2", {"skip": "case_wrong"}),
    Press(Store.compared_runs, "Ask the judge"),
    Press(Store.judge_at_work, "Stop the judge"),
    Press(Store.compared_runs, "Ask people"),
    Press(Store.pairs_waiting, "Stop waiting"),
    *(Press(Store.pair_on_the_bench, side, {"note": "First"}, {"note": "Second"}) for side in ("Left", "Right", "Tie")),
    Press(Store.pair_on_the_bench, "Skip"),
    Press(Store.idle_bench, "Start rating"),
    Press("reviews:rate", "Show the ruling", levels("4"), user="idler"),
    Press("reviews:agreement", "Leave their ratings out"),
    Press(Store.excluded_reviewer, "Take their ratings back"),
    edit("reviews:rate_item", "note", "First note", "Second note"),
    edit("reviews:item", "note", "First note", "Second note", **levels("4")),
    Press(Store.skipped_item, "Remove it from review"),
    Press(Store.begun_item, "Stop waiting"),
    Press(Store.live_result, "Queue for review"),
    Press(Store.reworded_sample, "Ask for the missing"),
    Press(Store.unsampled_run, "Draw"),
    Press(Store.unsampled_run, "Draw the sample", {"seed": "1"}),
    Press("reviews:sample", typed={"file": RATINGS}),
    Press("reviews:batch", "Save", {"reviewers": OWNER}, {"reviewers": []}),
    Press("reviews:batch", "Reassign", {"leaving": OWNER, "taking": attrgetter("idler.pk")}),
    Press(Store.short_batch, "Offer them"),
    Press("reviews:batch", "Reserve", {"reviewer": "outside", "limit": "1", "format": "csv"}),
    Press("reviews:batch", "Close the batch"),
    Press(Store.disagreements, "Try on", typed={"notes": "Be strict."}, adds=True),
    Press(Store.disagreements, "Let the judge draft", stores=False),
    Press(Store.tried_notes, "Adopt"),
    Press("reviews:judges", typed={"primary_judge": "rival"}, adds=True),
    Press(Store.disagreement, "Start a calibration round"),
    edit("reviews:round", f"d{DIMENSIONS.index('format')}-description", "First text?", "Second text?"),
    Press("reviews:round", "Cancel the round", meanwhile=Store.sharpened_round),
    Press(Store.round_with_new_answers, "Add new answers"),

    Press("feedback:drafts", "Accept selected", {"cases": DRAFT}, meanwhile=Store.reject_drafts),
    Press("feedback:drafts", "Reject selected", {"cases": DRAFT}),
    Press("feedback:drafts", "Merge into that case", {"cases": DRAFT, "into": "c1"}),
    Press("feedback:drafts", "Accept", meanwhile=Store.reject_drafts),
    Press("feedback:drafts", "Reject"),
    Press(Store.topic, "Merge the topic", {"into": "c1"}),
    Press(Store.topic, "Reject the topic"),
    edit(Store.topic, "name", "First name", "Second name", "Rename"),
    edit("feedback:draft", "points", "First point", "Second point", "Save"),
    edit("feedback:draft", "points", "First point", "Second point", "Edit the whole case"),
    Press("feedback:draft", "Save and accept", meanwhile=Store.reject_drafts),
    Press("feedback:draft", "Ask the judge", stores=False),
    Press(Store.live_result, "Make this a case"),
    Press(Store.live_traces, "Make this a case"),
    Press(Store.live_session, "Make this a scenario"),
    Press("feedback:imports", typed={"file": rows(COMPLAINT)}, adds=True),
    Press(Store.preview, "Import"),
    Press(Store.preview, "Discard"),
    Press("feedback:import", "Undo"),
    edit("feedback:source", "folder", "first-folder", "second-folder"),
    Press(Store.case_due_to_retire, "Retire the selected"),
    Press(Store.retired_case, "Reactivate"),
]  # fmt: skip


class Tab:
    def __init__(self, client, path, press, typed):
        self.client, self.typed = client, typed
        self.form, self.button = self._find(client.get(path), press.button, typed)
        self.senders = self._senders()
        if press.asks:
            self.form, self.button = self._find(self.send(), "", ["confirmed"])
            self.typed, self.senders = {}, self.senders | self._senders()

    def send(self):
        response = self.form.send(self.client, self.button, **self.typed)
        response.getvalue()  # a download acts as it is read
        return response

    def _senders(self):
        return {self.form.attributes["data-source"], self.button.get("data-source")} - {None}

    @staticmethod
    def _find(response, label, names):
        forms = [form for form in Page(response).forms if form.names >= set(names)]
        found = [(form, button) for form in forms for button in form.buttons if button["label"].startswith(label)]
        assert found, "no such button"
        return min(found, key=lambda pair: len(label and pair[1]["label"]))


def stored():
    """A hold on an item may grow longer, and each rule counts as a row."""
    projects = list(Project.objects.order_by("pk"))
    return contents() | {
        "reviews_assignment": list(Assignment.objects.order_by("pk").values_list("item", "reviewer", "state", "note")),
        "evalhub_project": [
            model_to_dict(each) | {"config": each.config.model_dump(exclude={"rules"})} for each in projects
        ],
        "rules": [rule for each in projects for rule in each.config.rules],
    }


def changed_tables(before, now, *, adding=False):
    return {name for name, rows in before.items() if rows != now[name][: len(rows) if adding else None]}


def try_out(press, store):
    client = client_for(getattr(store, press.user)) if press.user else Client()
    path = press.page(store) if callable(press.page) else store.paths[press.page]
    typed = {name: value(store) if callable(value) else value for name, value in press.typed.items()}
    first, second = (Tab(client, path, press, each) for each in (typed, typed | press.stale))

    with transaction.atomic():
        before = stored()
        assert first.send().status_code < 400
        assert changed_tables(before, after := stored()) or not press.stores, "it did not act"
        first.send()
        assert not changed_tables(after, stored()), "it acted twice"
        transaction.set_rollback(press.meanwhile is not None)
    if press.meanwhile:
        press.meanwhile(store)
        after = stored()

    response = second.send()
    assert not changed_tables(after, stored(), adding=press.adds), "the stale page changed what was stored"
    for text in press.stale.values() if response.status_code != 302 else ():
        assert not text or text in response.text, "what was typed is lost"
    return first.senders


@pytest.fixture
def senders(settings, tmp_path):
    """The pages come from a copy of the templates, in which each form and button says where it was written."""
    [engine], found = settings.TEMPLATES, set()
    [folder] = map(Path, engine["DIRS"])
    for file in folder.rglob("*.*"):
        name, text = file.relative_to(folder).as_posix(), file.read_text()
        for match in reversed(list(SENDER.finditer(text))):
            source = f"{name}:{len(text[: match.end()].splitlines())} {match[1]}"
            text = f'{text[: match.end()]} data-source="{source}"{text[match.end() :]}'
            repeats_start = name == "reviews/practice.html" and "reviews:next" in text[match.end() :].partition(">")[0]
            found |= set() if name in ONLY_FOR_THE_SESSION or repeats_start else {source}
        (copy := tmp_path / "templates" / name).parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(text)
    settings.TEMPLATES = [engine | {"DIRS": [tmp_path / "templates"]}]
    return found


def test_every_form_acts_once_and_undoes_nothing_newer(db, judge, senders, subtests):
    project = filled_project(judge)
    judge.reply = by_answer
    store, pressed = Store(project), set()
    with Receiver() as receiver:
        project.destinations.update(address=receiver.address("webhook"))
        for press in PRESSES:
            with subtests.test(f"{getattr(press.page, '__name__', press.page)} {press.button}"), transaction.atomic():
                project.refresh_from_db()
                pressed |= try_out(press, store)
                transaction.set_rollback(True)
        receiver.shutdown()
    assert not senders - pressed, f"no Press tries {sorted(senders - pressed)}"
