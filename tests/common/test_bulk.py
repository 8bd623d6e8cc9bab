from datetime import UTC, datetime

import pytest

from evalhub.common import bulk
from evalhub.common.bulk import insert_many, update_many
from evalhub.core.adapters.otlp.spans import SpanRecord
from evalhub.models.spans import Span
from evalhub.projects.projects import create_project

pytestmark = [pytest.mark.django_db, pytest.mark.database_engine]

KEY = ["project", "trace_id", "span_id"]
MOMENT = datetime(2026, 5, 24, 8, 30, 0, 123456, UTC)


def span(project, span_id, error=None):
    record = SpanRecord(span_id=span_id, start=1, end=2, error=error)
    return Span(project=project, trace_id="t", span_id=span_id, is_root=False, received_at=MOMENT, record=record)


def test_each_row_gets_its_own_key_however_many_statements_it_takes(monkeypatch):
    monkeypatch.setattr(bulk, "MOST_VALUES", 20)
    project = create_project("bulk")
    spans = insert_many([span(project, str(number)) for number in range(7)])
    assert dict(Span.objects.values_list("pk", "span_id")) == {each.pk: each.span_id for each in spans}


@pytest.mark.parametrize("text", ["null", "%s", "'); --", '\\"{', "退款 😀\n"])
def test_values_come_back_as_they_were(text):
    [sent] = insert_many([span(create_project("bulk"), text, error=text)])
    stored = Span.objects.get()
    assert (stored.span_id, stored.record, stored.received_at, stored.is_root) == (text, sent.record, MOMENT, False)


@pytest.mark.parametrize(("update", "kept"), [([], "first"), (["record"], "second")])
def test_a_clash_writes_only_what_is_named(update, kept):
    project = create_project("bulk")
    insert_many([span(project, "a", "first")])
    insert_many([span(project, "a", "second"), span(project, "b", "new")], unique=KEY, update=update)
    assert {each.span_id: each.record.error for each in Span.objects.all()} == {"a": kept, "b": "new"}


def test_an_update_writes_only_what_is_named_and_leaves_a_deleted_row_deleted():
    project = create_project("bulk")
    spans = insert_many([span(project, name, "old") for name in "abc"])
    Span.objects.filter(span_id="b").delete()
    for each in spans:
        each.record, each.trace_id = each.record.model_copy(update={"error": f"%s 新 {each.span_id}"}), "unsaved"

    update_many(spans, ["record", "received_at", "is_root"])
    stored = [(s.record.error, s.trace_id, s.received_at) for s in Span.objects.order_by("pk")]
    assert stored == [("%s 新 a", "t", MOMENT), ("%s 新 c", "t", MOMENT)]
