import pytest

from evalhub.core.adapters.otlp.reading import read_span
from evalhub.core.adapters.otlp.wire import JSON, read_export
from evalhub.core.privacy.masked_records import masked_span
from evalhub.core.privacy.masking import Masker, Privacy
from tests.spans import body, chat, rebuilt, says, span

RETRIEVER = {"openinference.span.kind": "RETRIEVER"}


def indexed(*ids, name="retrieval.documents"):
    fields = [(n, key, value) for n, i in enumerate(ids) for key, value in [("id", i), ("content", f"About {i}")]]
    return RETRIEVER | {f"{name}.{n}.document.{key}": value for n, key, value in fields}


def trace_with(*spans):
    return rebuilt(span(1), *spans, chat(9, [says("user", "Why?")], says("assistant", "Because.")))


@pytest.mark.parametrize(
    ("attributes", "name"),
    [
        (indexed(7), "search"),
        ({"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.documents": [{"id": "7", "content": "About 7"}]}, ""),
        (indexed(7) | {"gen_ai.retrieval.documents": [{"id": "7", "score": 0.9}]}, "both"),
        (
            {
                "gen_ai.operation.name": "vector_db_retrieve",
                "traceloop.entity.output": {"documents": [{"page_content": "About 7", "metadata": {"source": "7"}}]},
            },
            "vector_db_retrieve Retriever",
        ),
        ({"traceloop.entity.output": [{"node": {"id_": "7", "text": "About 7"}, "score": 1}]}, "retrieve.task"),
    ],
)
def test_each_convention_gives_the_passages(attributes, name):
    trace = trace_with(span(2, attributes, name=name))
    assert ([(p.id, p.text) for p in trace.retrieved], trace.calls_recorded) == ([("7", "About 7")], True)


@pytest.mark.parametrize(
    ("spans", "ids"),
    [
        ([], None),
        ([span(2, RETRIEVER)], None),
        ([span(2, RETRIEVER | {"output.value": {"documents": []}})], []),
        ([span(2, indexed("a"), droppedAttributesCount=3), span(3, indexed("b"))], None),
        ([span(2, indexed(*"abcdefghijk")), span(3, indexed("a", "z"))], [*"abcdefghijkz"]),
        ([span(2, indexed("b")), span(3, parent=2), span(4, indexed("a", "b"), parent=3)], ["b"]),
        ([span(2, indexed("a", "b", "c")), span(3, indexed("c", "a", name="reranker.output_documents"))], ["c", "a"]),
    ],
)
def test_a_trace_has_the_passages_that_the_agent_was_left_with(spans, ids):
    retrieved = trace_with(*spans).retrieved
    assert (retrieved and [passage.id for passage in retrieved]) == ids


def test_passages_are_masked_before_a_span_is_stored():
    [sent] = read_export(
        body(span(1, {"gen_ai.retrieval.documents": [{"content": "Ask ann@example.com"}]})), JSON
    ).spans
    [passage] = masked_span(read_span(sent), Masker(b"key", Privacy(), "")).retrieval.passages
    assert passage.text.startswith("Ask ")
    assert "ann@" not in passage.text
