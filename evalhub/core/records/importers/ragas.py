"""Ragas datasets and evaluation results, under today's column names and those of version 0.1."""

import re
from contextlib import suppress
from itertools import zip_longest
from typing import Any

from evalhub.core.messages import UserError
from evalhub.core.records.importers.base import ID_NAMES, Fields, Import, Values, stated, unconverted
from evalhub.core.tables import cells

_CHECKS = ("reference_context_ids", "reference_tool_calls", "reference_topics", "rubrics")
# A result has a column for each metric, named as in "context_recall" or "rouge_score(mode=fmeasure)".
_METRIC = re.compile(
    r"(\w*(context_(precision|recall|relevanc[ey]|utilization|entity_recall)|faithful|rubrics_score|specific_rubrics)\w*"
    r"|\w+_(accuracy|correctness|relevancy|similarity|groundedness|equivalence\w*|f1)"
    r"|(bleu|chrf|rouge|summary|data_compare)_score|exact_match|string_present|noise_sensitivity\w*|topic_adherence"
    r")(\(.*\))?"
)


def cases(fields: Fields, state: Import) -> list[Values] | None:
    is_new = fields.has_any(*_CHECKS) or not fields.has_any(*ID_NAMES)
    if not (_is_ragas(fields) and (is_new or _messages(fields))):
        return None  # with an id, the usual names are columns of EvalHub's own
    question = _question(fields)
    fields.take("user_input", "question")
    row = state.case_id(fields, question) | {"input": question} | _expectations(fields)
    return [fields.rest | row]


def traces(fields: Fields, state: Import) -> list[Values] | None:
    if not _is_ragas(fields) or fields.has_any("final_answer", "output", "messages"):
        return None
    messages, question = _messages(fields), _question(fields)
    answer_name = "answer" if "answer" in fields else "response"
    if not (messages or answer_name in fields):
        return None
    fields.take("user_input", "question")
    row = state.case_id_of_trace(fields, question) | _expectations(fields)
    row |= {"messages": messages} if messages else {"input": question, "final_answer": fields.take(answer_name)}
    if "retrieved" not in fields:
        row |= stated(retrieved=_passages(fields))
    row |= {f"scores.{name}": fields.take(name) for name in list(fields.rest) if _METRIC.fullmatch(name[:100])}
    return [fields.rest | row]


def _is_ragas(fields: Fields) -> bool:
    is_current = "user_input" in fields and not fields.has_any("input", "question")
    return is_current or (
        "question" in fields and "input" not in fields and fields.has_any("contexts", "ground_truth", "ground_truths")
    )


def _messages(fields: Fields) -> list[Any] | None:
    """A multi-turn sample's input is its whole conversation."""
    with suppress(UserError):
        said = cells.structured(fields.get("user_input"), "user_input")
        if isinstance(said, list) and all(Fields(entry).get("type") in ("human", "ai", "tool") for entry in said):
            return said or None
    return None


def _question(fields: Fields) -> Any:
    if messages := _messages(fields):
        return next((entry.get("content") for entry in messages if entry["type"] == "human"), None)
    return fields.get("user_input", "question")


def _expectations(fields: Fields) -> Values:
    checks = [unconverted(name, value) for name in ("rubrics", "reference_topics") if (value := fields.take(name))]
    return stated(
        expected_documents=fields.take("reference_context_ids"),
        expected_calls=fields.take("reference_tool_calls"),
        case_rules=[*(cells.items(fields.take("case_rules"), "case_rules") or []), *checks] or None,
    )


def _passages(fields: Fields) -> list[Values] | None:
    texts = fields.take("retrieved_contexts", "contexts")
    ids = cells.items(fields.take("retrieved_context_ids"), "retrieved_context_ids")
    if isinstance(texts, str):
        try:
            texts = cells.structured(texts, "retrieved_contexts")
        except UserError:
            texts = [texts]
    if texts is None and ids is None:
        return None
    texts = texts if isinstance(texts, list) else [] if texts is None else [texts]
    return [{"id": name, "text": text} for name, text in zip_longest(ids or [], texts) if text or name is not None]
