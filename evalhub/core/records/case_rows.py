"""Cases to and from rows."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import tzinfo
from difflib import get_close_matches
from functools import lru_cache
from itertools import islice
from typing import Any, get_args

from evalhub.core import adapters
from evalhub.core.config.case_rules import CaseRules
from evalhub.core.json_text import decode_if_json
from evalhub.core.messages import UserError, message, some_of
from evalhub.core.records.case import CaseRecord, CaseStatus, ExpectedCall, Risk, ToolReply
from evalhub.core.records.entries import Entry, ToolCall, Turn
from evalhub.core.records.importers import converted_cases
from evalhub.core.records.row_fields import CASE_ID_IN_CHINESE, INPUT_NAMES, as_row, metadata, require
from evalhub.core.records.tags import GROUP_COLUMNS, read_suites, read_tags
from evalhub.core.tables import cells
from evalhub.core.tables.headers import Columns, Names, column_key
from evalhub.core.tables.reader import read_table
from evalhub.core.tables.rows import Row, Upload

_REFERENCE_NAMES = ("ground_truth", "ground_truths", "reference_answer", "expected_output", "reference")
COLUMNS: Columns = dict.fromkeys(CaseRecord.model_fields, ()) | {
    "case_id": ("id", *CASE_ID_IN_CHINESE),
    "input": (*INPUT_NAMES, "user_input"),
    "history": ("历史", "历史消息"),
    "context": ("上下文",),
    "contexts": ("reference_contexts", "retrieved_contexts", "retrieval_context"),  # passages, from Ragas or DeepEval
    "category": ("类别", "分类"),
    "risk_level": ("risk", "风险", "风险等级"),
    "min_score": ("pass_mark", "及格线"),
    "known_failure": ("已知失败",),
    "expected_answer": ("期望回答", "期望答案", "预期回答", "参考答案", "标准答案", *_REFERENCE_NAMES),
    "expected_answer_points": ("expected_points", "期望要点", "预期要点"),
    "expected_keywords": ("期望关键词", "预期关键词"),
    "expected_intent": ("期望意图", "预期意图"),
    "expected_documents": ("期望文档", "预期文档"),
    "required_tools": ("required_tool", "必调工具", "必需工具", "必须调用的工具"),
    "forbidden_tools": ("forbidden_tool", "禁用工具", "禁止调用的工具"),
    "expected_calls": ("期望调用", "预期调用"),
    "case_rules": ("用例规则",),
    "user_scenario": ("用户场景",),
    "tool_replies": ("工具回复",),
    **GROUP_COLUMNS,
}
# Kept as metadata, a misspelling of one of these would turn a check off.
_CHECKED = (
    "required_tools",
    "forbidden_tools",
    "expected_calls",
    "expected_keywords",
    "expected_intent",
    "risk_level",
    "case_rules",
    "user_scenario",
    "tool_replies",
)

_NOT_IN_A_NAME = ",，、;；|()（）[]【】'\"‘’“”`\t\n\u00a0\u3000"
_NAMES = Names(COLUMNS)
_RISKS: dict[str, Risk] = {risk: risk for risk in get_args(Risk)} | {"低": "low", "中": "medium", "高": "high"}
_STATUSES: dict[str, CaseStatus] = {status: status for status in get_args(CaseStatus)}


def read_cases(uploads: Sequence[Upload], zone: tzinfo) -> list[CaseRecord]:
    return list(stream_cases(uploads, zone))


def stream_cases(uploads: Sequence[Upload], zone: tzinfo) -> Iterator[CaseRecord]:
    places: dict[str, tuple[str, int]] = {}
    for upload in uploads:
        row: Row | None = None
        unread: dict[str, Any] = {}
        unconverted = defaultdict(list)  # case ids, by check
        for row in converted_cases(read_table(upload, COLUMNS), upload, _NAMES):
            case = row.parse(lambda values: _case(values, zone))
            if case.case_id in places:
                file, line = places[case.case_id]
                raise UserError("case.repeated", case_id=case.case_id, file=file, line=line).at(row.file, row.line)
            places[case.case_id] = row.file, row.line
            unread |= case.metadata
            for check in {rule.get("name", ""): None for rule in case.case_rules if rule["type"] == "unconverted"}:
                unconverted[check].append(case.case_id)
            yield case
        if row is None:
            raise UserError("case.none_in_file").at(upload.name)
        if unread:
            upload.note(message("case.metadata", names=some_of(list(unread), 20)))
        for check, ids in islice(unconverted.items(), 50):
            upload.note(message("convert.unconverted", check=check, n=len(ids), cases=some_of(ids)))


def parse_case(values: Mapping[str, Any], zone: tzinfo) -> CaseRecord:
    return _case(as_row(values, _NAMES), zone)


def case_row(record: CaseRecord) -> dict[str, Any]:
    """The fields that are set, as JSON values."""
    row = record.model_dump(mode="json", exclude_defaults=True)
    if record.history:
        row["history"] = adapters.write_messages(record.history)
    return row


def _case(values: dict[str, Any], zone: tzinfo) -> CaseRecord:
    require(values, "case_id")
    _check_spelling(tuple(values))
    if not (scenario := cells.text(values.get("user_scenario"))):
        require(values, "input")
    history, question = _history_and_input(values, zone)
    get = values.get
    has_context = get("context") is not None
    tags, suites = read_tags(get("tags")) if "tags" in values else None, read_suites(get("suites"))
    unreadable = {name for name, names in (("tags", tags), ("suites", suites)) if names is None}
    return CaseRecord(
        case_id=cells.identifier(get("case_id"), "case_id"),
        input=question,
        user_scenario=scenario,
        history=history,
        tool_replies=_tool_replies(get("tool_replies")),
        context=_context(get("context")) if has_context else _passages(get("contexts")),
        category=cells.label(get("category"), "category"),
        risk_level=cells.choice(get("risk_level"), "risk_level", _RISKS),
        min_score=_min_score(get("min_score")),
        expected_answer=cells.text(get("expected_answer")),
        expected_answer_points=cells.sentences(get("expected_answer_points"), "expected_answer_points"),
        expected_keywords=cells.words(get("expected_keywords"), "expected_keywords"),
        expected_intent=cells.label(get("expected_intent"), "expected_intent"),
        expected_documents=cells.words(get("expected_documents"), "expected_documents"),
        required_tools=_tools(get("required_tools"), "required_tools"),
        forbidden_tools=_tools(get("forbidden_tools"), "forbidden_tools"),
        expected_calls=_expected_calls(get("expected_calls")),
        case_rules=_case_rules(get("case_rules")),
        metadata=metadata(values, (CaseRecord.model_fields if has_context else COLUMNS).keys() - unreadable),
        known_failure=cells.yes_no(get("known_failure"), "known_failure"),
        status=cells.choice(get("status"), "status", _STATUSES),
        tags=tags,
        suites=suites,
    )


@lru_cache(maxsize=256)  # the rows of a file mostly share their keys
def _check_spelling(names: tuple[str, ...]) -> None:
    absent = {column_key(column): column for column in _CHECKED if column not in names}
    for name in names:
        if name not in COLUMNS and (close := get_close_matches(column_key(name), absent, n=1, cutoff=0.88)):
            raise UserError("case.misspelt_column", name=name, nearest=absent[close[0]])


def _tools(value: Any, column: str) -> list[str]:
    names = cells.words(value, column)
    marks = _NOT_IN_A_NAME + (" " if isinstance(decode_if_json(value), str) else "")  # in a list, a space is meant
    if unclear := next((name for name in names if any(mark in name for mark in marks)), None):
        raise UserError("case.one_tool_or_several", column=column, value=cells.excerpt(unclear))
    return names


def _history_and_input(values: dict[str, Any], zone: tzinfo) -> tuple[list[Entry], str]:
    history = _messages(values.get("history"), "history", zone)
    if not (isinstance(values.get("input"), list) and adapters.is_conversation(values["input"])):
        return history, cells.text(values.get("input"))
    messages = _messages(values["input"], "input", zone)
    last = messages.pop() if messages else None
    if not isinstance(last, Turn) or last.role != "user":
        raise UserError("case.input_not_from_user")
    return history + messages, last.text


def _messages(value: Any, column: str, zone: tzinfo) -> list[Entry]:
    read = adapters.conversation(adapters.read_events(value, column, zone))
    if read.unread:
        raise UserError("conversation.unread", column=column, names=some_of(read.unread))
    return adapters.without_batches(read.entries)


def _context(value: Any) -> Any:
    """Text, an object or a list: a cell cannot tell the number 5 from the text."""
    return value if value is None or isinstance(value, dict | list) else decode_if_json(cells.text(value))


def _passages(value: Any) -> Any:
    is_list = isinstance(value, str) and value.lstrip().startswith(("['", '["', "[]"))
    return (cells.items(value, "contexts") if is_list else _context(value)) or None


def _min_score(value: Any) -> float | None:
    percent = isinstance(value, str) and value.strip().endswith("%")
    score = cells.number(value.strip().removesuffix("%") if percent else value, "min_score")
    if score is not None and percent:
        score /= 100
    if score is not None and not 0 <= score <= 1:
        raise UserError("case.min_score", value=cells.excerpt(value))
    return score


def _expected_calls(value: Any) -> list[ExpectedCall] | None:
    if (calls := cells.items(value, "expected_calls")) is None:
        return None
    read = adapters.read_calls(calls, "expected_calls")
    for misspelt in get_close_matches("arguments", read.unread, cutoff=0.8):
        if misspelt != "arguments":
            raise UserError("case.misspelt_column", name=misspelt, nearest="arguments")
    if read.unread:
        raise UserError("call.unread", column="expected_calls", names=some_of(read.unread))
    return [_expected_call(event.call) for event in read.calls]


def _expected_call(call: ToolCall) -> ExpectedCall:
    arguments = call.arguments if "arguments" in call.model_fields_set else None
    return ExpectedCall(name=call.name, arguments=cells.mapping(arguments, "expected_calls"))


def _tool_replies(value: Any) -> list[ToolReply] | None:
    if (replies := cells.items(value, "tool_replies")) is None:
        return None
    return [_tool_reply(cells.mapping(reply, "tool_replies") or {}) for reply in replies]


def _tool_reply(fields: dict[str, Any]) -> ToolReply:
    """Not through the adapters, which would turn a reply that is JSON text into data."""
    if unknown := [name for name in fields if name not in ToolCall.model_fields]:
        raise UserError("call.unread", column="tool_replies", names=some_of(unknown))
    if not (name := cells.label(fields.get("name"), "tool_replies")):
        raise UserError("call.no_name", column="tool_replies", value=cells.excerpt(fields))
    arguments, error = decode_if_json(fields.get("arguments")), cells.text(fields.get("error") or None)
    return ToolReply(name=name, arguments=arguments, result=fields.get("result"), error=error or None)


def _case_rules(value: Any) -> list[dict[str, Any]]:
    if not (stated := cells.items(value, "case_rules")):
        return []
    try:
        return CaseRules.parse(stated).as_data()
    except UserError as error:
        raise UserError("case.bad_rule", column="case_rules", cause=error.message) from None
