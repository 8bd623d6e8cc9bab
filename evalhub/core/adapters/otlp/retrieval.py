"""The passages that retriever spans record."""

from collections.abc import Sequence
from typing import Any

from evalhub.core.adapters.otlp.spans import Retrieval, SpanRecord
from evalhub.core.json_text import as_text, decode_if_json
from evalhub.core.records.passages import Passage

_TEXTS = ("content", "page_content", "text")
_IDS_IN_METADATA = ("id", "doc_id", "document_id", "source")  # a LangChain document often has no id of its own


def retrieval_of(documents: Any, *, reranked: bool = False) -> Retrieval:
    """Where the documents are not recorded, or one cannot be read, the passages are unknown."""
    if not isinstance(documents := decode_if_json(documents), list):
        return Retrieval(reranked=reranked)
    passages = [passage for document in documents if (passage := _passage(document))]
    return Retrieval(passages=passages if len(passages) == len(documents) else None, reranked=reranked)


def _passage(document: Any) -> Passage | None:
    match document:
        case str():
            return Passage(text=document)
        case {"document": dict(inner)} | {"node": dict(inner)}:  # OpenInference, and LlamaIndex
            document = inner
        case dict():
            pass
        case _:
            return None
    metadata = decode_if_json(document.get("metadata"))
    ids = [
        document.get("id"),
        document.get("id_"),
        *(map(metadata.get, _IDS_IN_METADATA) if isinstance(metadata, dict) else ()),
    ]
    passage = Passage(id=_first(ids).strip(), text=_first([document.get(key) for key in _TEXTS]))
    return passage if passage.id or passage.text else None


def _first(values: list[Any]) -> str:
    return next((as_text(value) for value in values if value not in (None, "")), "")


def passages_in(spans: Sequence[SpanRecord]) -> list[Passage] | None:
    """What the agent was left with: a retriever replaces those inside it, and a reranker those before it."""
    known = {span.span_id: span for span in spans if span.retrieval and span.retrieval.passages is not None}
    if not known or any(span.retrieval and span.damaged for span in spans):
        return None
    inner = _inside(known, spans)
    settled: list[Passage] = []
    candidates: list[Passage] = []
    for span in known.values():
        if span.span_id in inner or not span.retrieval:
            continue
        if span.retrieval.reranked:
            settled, candidates = [*settled, *(span.retrieval.passages or [])], []
        else:
            candidates += span.retrieval.passages or []
    return list(dict.fromkeys([*settled, *candidates]))


def _inside(outer: dict[str, SpanRecord], spans: Sequence[SpanRecord]) -> set[str]:
    """The spans come in the order of their start, so a parent is met before its children."""
    inside: set[str] = set()
    for span in spans:
        if span.parent_id in outer or span.parent_id in inside:
            inside.add(span.span_id)
    return inside
