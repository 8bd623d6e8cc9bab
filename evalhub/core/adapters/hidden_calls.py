"""Calls where no adapter reads them: under a key that nobody knows, or written into a model's text."""

import re
from collections.abc import Container, Iterator, Sequence
from functools import cached_property
from typing import Any

from evalhub.core.adapters.nodes import decoded, fold, is_blank, keys
from evalhub.core.adapters.plain import ARGUMENTS, NAMES, RESULTS
from evalhub.core.adapters.reasoning import outside_code
from evalhub.core.json_text import as_text
from evalhub.core.limits import MAX_NESTING
from evalhub.core.records.entries import ToolCall
from evalhub.core.values import IN_ORDER

_NAMES, _ARGUMENTS, _RESULTS = (frozenset(map(fold, names)) for names in (NAMES, ARGUMENTS, RESULTS))
_OF_A_CALL = _NAMES | _ARGUMENTS | _RESULTS
_TELLING = _RESULTS | keys("arguments args tool_input")  # beside a name, these make it a call
_CALL_KEY = re.compile(
    r"(tool|function|mcp)s?(calls?|uses?|used|called|invocations?|invoked|executions?|requests?|names?)(list|json)?$"
    r"|(called|used|invoked|executed)(tools?|functions?)$|^(tools?|calls|intermediatesteps)$|工具调用|调用的?工具"
    r"|^(actiongroup|codeinterpreter|agentcollaborator)invocationinput$|^knowledgebaselookupinput$"  # Bedrock Agents
)
_CALL_TYPE = re.compile(r"(tool|function|mcp)(call|use|invocation)")
_NOT_DONE = re.compile(r"expect|reference|groundtruth|gold|forbidden|required|allowed|available|期望|预期|必|禁")
_SETTINGS = keys("tools functions tool_choice tool_config tool_definitions response_format")
_MARKUP = re.compile(
    r"<(?:[\w-]{1,20}:)?(?:tool_?calls?|tool_use|function_?calls?|use_mcp_tool)>|<function=[\w.-]|<invoke name="
    r"|^Calling tools:\s{1,9}\[\{"
    r"|\[TOOL_CALLS\]|\[TOOL_REQUEST\]|<\|python_tag\|>|<\|tool_calls?(?:_begin|_start)?\|?>|<｜tool▁call▁begin｜>"
    r"|<｜DSML｜invoke|\bto=functions\.\w|✿FUNCTION✿|^Action: ?[\w.-]{1,100}\s{1,9}Action Input:",
    re.IGNORECASE | re.MULTILINE,
)
_MARKUP_SIGNS = "<[:=✿"  # each kind of markup has one, and looking for them is far quicker than the pattern
_WRITTEN_ARGUMENTS = re.compile(r"""["']arguments["']: ?""")  # one mark may open a list of calls
_FENCED = re.compile(r"```(\w*)\n(.*)```", re.DOTALL)
_OF_A_WRITTEN_CALL = keys("id type name tool tool_name arguments parameters args tool_input")


class Fingerprints:
    """Of some calls. They are made when first needed, and most traces never need them."""

    def __init__(self, calls: Sequence[ToolCall]) -> None:
        self._calls = calls

    def __contains__(self, mark: object) -> bool:
        return mark in self._marks

    @cached_property
    def _marks(self) -> set[str]:
        return {mark for call in self._calls for mark in (call.name, IN_ORDER.encode([call.name, call.arguments]))}


def holds_another_call(name: str, value: Any, known: Container[str]) -> bool:
    """Whether something under this key looks like a call, and is not one of those whose `Fingerprints` are known."""
    return any(mark not in known for mark in _calls_in(name, value, 0))


def calls_under(name: str, value: Any) -> list[ToolCall]:
    """Whatever looks like a call under this key. Where only a name shows, the arguments are None."""
    calls = []
    for mark in _calls_in(name, value, 0):
        match decoded(mark):
            case [str(tool), arguments]:
                calls.append(ToolCall(name=tool, arguments=arguments))
            case _:
                calls.append(ToolCall(name=mark, arguments=None))
    return calls


def _calls_in(name: str, value: Any, depth: int) -> Iterator[str]:
    key = fold(name)
    if is_blank(value) or not isinstance(value, str | list | dict) or _NOT_DONE.search(key):
        return
    value = decoded(value) if depth < MAX_NESTING else ""
    is_for_calls = bool(_CALL_KEY.search(key)) and key not in _SETTINGS
    if isinstance(value, list):
        for item in value:
            yield from _calls_in(name, item, depth + 1)
    elif isinstance(value, dict):
        yield from _calls_in_object(value, is_for_calls, depth)
    elif is_for_calls and not re.fullmatch(r"[\d.\s-]*|none|null|auto|true|false|n/a", value, re.IGNORECASE):
        yield from filter(None, re.split(r"[\s,;|，、]+", value))


def _calls_in_object(data: dict[str, Any], is_for_calls: bool, depth: int) -> Iterator[str]:
    fields = {fold(name): value for name, value in data.items() if value is not None}
    kind = as_text(fields.get("type"))[:100]
    tool = next((value for key, value in fields.items() if key in _NAMES and isinstance(value, str)), None)
    if not tool and (kind.startswith("tool-") or kind.endswith("_call")):  # the type names the tool
        tool, is_for_calls = kind.removeprefix("tool-").removesuffix("_call"), True
    arguments = next((decoded(value) or {} for key, value in fields.items() if key in _ARGUMENTS), None)
    if _is_definition(fields, arguments):
        return
    is_for_calls |= bool(_CALL_TYPE.search(fold(kind)))
    has_more = isinstance(arguments, dict) or any(isinstance(fields.get(key), str | list | dict) for key in _TELLING)
    if tool and (is_for_calls or has_more):
        yield tool if arguments is None else IN_ORDER.encode([tool, arguments])
        data, is_for_calls = {name: value for name, value in data.items() if fold(name) not in _OF_A_CALL}, False
    inner = [mark for name, value in data.items() for mark in _calls_in(name, value, depth + 1)]
    match fields:
        case {"function": {"name": str(called)}} if is_for_calls and not inner:
            yield called
        case _:
            yield from inner or (data if is_for_calls else ())


def _is_definition(fields: dict[str, Any], arguments: Any) -> bool:
    """A tool that was offered, whose `parameters` are a schema."""
    is_schema = isinstance(arguments, dict) and ("properties" in arguments or "description" in fields)
    return "inputschema" in fields or ("parameters" in fields and is_schema and "result" not in fields)


def calls_written_in(text: str) -> int:
    """How many calls a model wrote as text, as when its server has no parser for the model's own markup."""
    text = text.strip()
    if text.count("```") == 2 and (fenced := _FENCED.fullmatch(text)):
        if fenced[1] in ("tool_code", "tool_call"):
            return 1
        text = fenced[2].strip()
    may_have_markup = any(sign in text for sign in _MARKUP_SIGNS)
    if may_have_markup and (marks := [mark.lower() for mark in _MARKUP.findall(outside_code(text))]):
        return max(*map(marks.count, set(marks)), len(_WRITTEN_ARGUMENTS.findall(text)))
    data = decoded(text)
    return sum(map(_is_written_call, data if isinstance(data, list) else [data]))


def _is_written_call(data: Any) -> bool:
    """Stricter than for a key that nobody knows, because an answer may well be JSON."""
    if not isinstance(data, dict):
        return False
    fields = {fold(name): value for name, value in data.items()}
    if (
        _CALL_TYPE.search(fold(str(data.get("type", ""))[:100]))
        or fields.get("toolcalls")
        or fields.get("functioncall")
    ):
        return True
    arguments = next((decoded(value) for key, value in fields.items() if key in _ARGUMENTS), None)
    return fields.keys() <= _OF_A_WRITTEN_CALL and isinstance(arguments, dict) and not _NAMES.isdisjoint(fields)
