import inspect
from datetime import timedelta

import pytest
from django.utils import timezone

from evalhub.core.privacy.erased_records import ERASED
from evalhub.maintenance import retention
from evalhub.maintenance.retention import expire_everywhere, set_retention
from evalhub.tasks import PERIODIC_JOBS
from feedback.models import Draft, Topic
from feedback.naming import keys_of
from feedback.uploads import discard_previews
from tests.factories import answers, scored_run
from tests.maintenance.stores import OTHER_WORD, SECRET, contents, places_of

pytestmark = pytest.mark.database_engine


@pytest.fixture
def after_days(monkeypatch):
    def tick(days):
        later = timezone.now() + timedelta(days=days)
        with monkeypatch.context() as patch:
            patch.setattr(timezone, "now", lambda: later)
            expire_everywhere()

    return tick


def test_nothing_expires_without_a_period_or_before_its_end(store, after_days):
    before = contents()
    after_days(10_000)
    assert contents() == before
    set_retention(store, 30)
    before = contents()
    after_days(29)
    assert contents() == before


def test_old_text_goes_but_curated_cases_and_the_baseline_stay(store, after_days, monkeypatch):
    monkeypatch.setattr("evalhub.maintenance.erasing.BATCH", 3)
    store.spans.all().delete()  # these two have shorter lives of their own
    discard_previews(store.feedback_imports.all())
    set_retention(store, 30)
    after_days(31)
    tables = contents().keys()
    assert places_of(OTHER_WORD) & tables == set()
    assert places_of(SECRET) & tables == {
        "evalhub_caseversion",
        "evalhub_answer",
        "feedback_topic",
        "feedback_embedding",
    }
    accepted = Draft.objects.exclude(accepted_at=None).values_list("case__current__input", flat=True)  # has all three
    assert {key for topic in Topic.objects.filter(name__icontains=SECRET) for key in topic.named_from} <= {
        *keys_of(accepted)
    }
    readable = store.cases.exclude(current__input=ERASED)
    assert set(readable) == set(store.cases.filter(suites__isnull=False))
    assert set(store.traces.filter(erased=False)) == set(store.traces.filter(results__run__name="baseline"))
    assert not retention.expire(store, 30)


def test_an_old_case_stays_while_it_has_a_recent_answer(project, after_days):
    scored_run(project, answers(5))
    recent = scored_run(project, answers(5))
    project.traces.filter(results__run=recent).update(created_at=timezone.now() + timedelta(days=20))
    set_retention(project, 30)
    after_days(31)
    assert list(project.traces.order_by("pk").values_list("erased", flat=True)) == [True, False]
    assert project.cases.get().record.input == "Question 1?"


def test_the_tick_keeps_the_period():
    assert retention.expire_everywhere in map(inspect.unwrap, PERIODIC_JOBS)
