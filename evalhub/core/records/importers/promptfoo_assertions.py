"""promptfoo's assertions as rules with the same meaning. Any other becomes a rule that keeps its case from passing."""

import csv
import re
from collections import Counter
from itertools import pairwise
from typing import Any

from evalhub.core.config.case_rules import CaseRules
from evalhub.core.json_text import as_text, decode_if_json, encode
from evalhub.core.messages import UserError
from evalhub.core.records.importers.base import Values, stated, unconverted

OUTSIDE = ("file://", "package:")

_KEYS = {"type", "value", "threshold", "weight", "metric"}  # any other, such as transform, may change the meaning
_TYPES = (
    r"i?contains(-all|-any)?|(contains|is)-(html|json|sql|xml)|equals|regex|starts-with|latency|cost|word-count"
    r"|javascript|python|ruby|webhook|(agent|llm|search)-rubric|(answer|context|conversation)-relevance"
    r"|context-(faithfulness|recall)|(model-graded-)?factuality|model-graded-closedqa|g-eval|pi|classifier|moderation"
    r"|guardrails|bleu|gleu|meteor|rouge-n|levenshtein|perplexity(-score)?|similar|finish-reason|is-refusal"
    r"|is-valid-[a-z-]+-call|tool-call-f1|skill-used|trajectory:[a-z-]+|trace-(error-spans|span-count|span-duration)"
)
_CELL = re.compile(rf"(?P<type>(not-)?({_TYPES}))(\((?P<threshold>\d{{1,15}}(\.\d+)?)\))?(:(?P<value>.*))?", re.DOTALL)
_SHORTHANDS = {"fn:": "javascript", "eval:": "javascript", "grade:": "llm-rubric"}
_VARIABLE = re.compile(r"\{\{\s*+([^\W\d]\w*+)\s*+\}\}")
_TEMPLATE = re.compile(r"\{[{%#]")

_JS_TOKEN = re.compile(r"\[(?:\\.|[^\]\\])*+\]?|\\.|\(\?.|.", re.DOTALL)
_WORD = "A-Za-z0-9_"
_IN_A_SET = {
    r"\d": "0-9",
    r"\w": _WORD,
    r"\D": r"\x00-/:-\U0010ffff",
    r"\W": r"\x00-/:-@\[-\^`{-\U0010ffff",
    "[": r"\[",
}
_OUTSIDE_A_SET = {
    r"\d": "[0-9]",
    r"\D": "[^0-9]",
    r"\w": f"[{_WORD}]",
    r"\W": f"[^{_WORD}]",
    r"\b": r"(?a:\b)",
    r"\B": r"(?a:\B)",
    "$": r"\Z",
    "[^]": "(?s:.)",
    "[]": "(?!)",
}
_ONLY_TEXT_IN_JAVASCRIPT = re.compile(r"(?<!\\)\{(,\d*+|[\d<=]*+[eids][eids\d<=,+:]{0,40})\}")  # {,3}, or a fuzzy match
_SHARED_ESCAPES = "bsSnrtfvux"


class _UnconvertibleError(Exception):
    pass


def assertion_in_cell(text: str) -> Values:
    """From a CSV's __expected column. Text that names no type must equal the answer."""
    for prefix, kind in _SHORTHANDS.items():
        if text.startswith(prefix):
            return {"type": kind, "value": text.removeprefix(prefix).strip()}
    if not (cell := _CELL.fullmatch(text)):
        return {"type": "equals", "value": text}
    threshold = cell["threshold"] and float(cell["threshold"])
    return stated(type=cell["type"], value=cell["value"] and cell["value"].strip(), threshold=threshold)


def rules_for(assertion: Any, variables: Values) -> list[Values]:
    kind = assertion.get("type") if isinstance(assertion, dict) else None
    if not isinstance(kind, str):
        return [unconverted("assert", assertion)]
    if kind == "assert-set" and assertion.keys() <= {"type", "assert", "metric"} and _is_list(assertion.get("assert")):
        return [rule for inner in assertion["assert"] for rule in rules_for(inner, variables)]
    try:
        if not assertion.keys() <= _KEYS:
            raise _UnconvertibleError
        rules, weight = _rules(kind, assertion, variables), assertion.get("weight", 1)
        if not isinstance(weight, int | float):
            raise _UnconvertibleError
        # An assertion of weight 0 never fails its test.
        shared = {"name": assertion.get("metric") or kind, "weight": weight / len(rules), "required": weight != 0}
        return CaseRules.parse([rule | shared for rule in rules]).as_data()
    except (_UnconvertibleError, UserError, OverflowError):
        return [unconverted(kind, assertion)]


def rubric_points(assertions: list[Any], variables: Values) -> list[str]:
    """What llm-rubric asks for, so that judges and reviewers can read it."""
    asked = (each.get("value") for each in assertions if isinstance(each, dict) and each.get("type") == "llm-rubric")
    return [point for text in asked if isinstance(text, str) and (point := rendered(text, variables))]


def rendered(template: str, variables: Values) -> str | None:
    """None if the template needs more than plain variables. It is never given to a template engine."""
    if template.startswith(OUTSIDE) or _TEMPLATE.search(_VARIABLE.sub("", template)):
        return None
    texts = {name: _as_javascript_prints(variables.get(name)) for name in variables_in(template)}
    if any(text is None or text.startswith(OUTSIDE) or _TEMPLATE.search(text) for text in texts.values()):
        return None
    return _VARIABLE.sub(lambda name: texts[name[1]] or "", template)


def variables_in(template: str) -> Counter[str]:
    return Counter(_VARIABLE.findall(template))


def rendered_size(template: str, variables: Values) -> int:
    """How many characters the variables add."""
    return sum(len(as_text(variables.get(name))) * uses for name, uses in variables_in(template).items())


def _rules(kind: str, assertion: Values, variables: Values) -> list[Values]:
    negate, kind, value = kind.startswith("not-"), kind.removeprefix("not-"), assertion.get("value")
    answer = {"type": "answer", "negate": negate}
    match kind:
        case "equals" if isinstance(value, dict) or (_is_list(value) and not _TEMPLATE.search(encode(value)[1:])):
            return [answer | {"match": "json", "value": encode(value)}]
        case "equals" if value == "":
            return [answer | {"match": "regex", "value": r"\A\Z"}]
        case "equals":
            return [answer | {"match": "equals", "value": _text(value, variables), "ignore": "nothing"}]
        case "contains" | "icontains":
            return [_contains(_text(value, variables), kind, negate)]
        case "contains-all" | "icontains-all" | "contains-any" | "icontains-any":
            return _contains_several(_texts(value, variables), kind, negate)
        case "starts-with":
            return [answer | {"match": "regex", "value": "^" + _literally(_text(value, variables))}]
        case "regex":
            return [answer | {"match": "regex", "value": _python_pattern(_text(value, variables))}]
        case "is-json" if '"format":' not in as_text(value):  # promptfoo checks formats, and EvalHub does not
            return [answer | {"match": "json", "schema": decode_if_json(value) or {}}]
        case "latency" if not negate and isinstance(assertion.get("threshold"), int | float):
            return [{"type": "limits", "max_seconds": assertion["threshold"] / 1000}]
    raise _UnconvertibleError


def _contains(text: str, kind: str, negate: bool) -> Values:
    ignore = "case" if kind.startswith("i") else "nothing"
    return {"type": "answer", "match": "not_contains" if negate else "contains", "value": text, "ignore": ignore}


def _contains_several(texts: list[str], kind: str, negate: bool) -> list[Values]:
    if kind.endswith("-all") != negate:  # then each text is a condition of its own
        return [_contains(text, kind, negate) for text in texts]
    flags, parts = "(?i)" if kind.startswith("i") else "", [_literally(text) for text in texts]
    pattern = r"(?s)\A" + "".join(f"(?=.*{part})" for part in parts) if negate else "|".join(parts)
    return [{"type": "answer", "match": "regex", "value": flags + pattern, "negate": negate}]


def _is_list(value: Any) -> bool:
    return isinstance(value, list) and bool(value)


def _text(value: Any, variables: Values) -> str:
    if text := rendered(value, variables) if isinstance(value, str) else _as_javascript_prints(value):
        return text
    raise _UnconvertibleError


def _texts(value: Any, variables: Values) -> list[str]:
    if _is_list(value):
        return [_text(each, variables) for each in value]
    text = _text(value, variables)
    if '\\"' in text or "\\\\" in text or "\n" in text:
        raise _UnconvertibleError
    try:
        parts = next(csv.reader([text], skipinitialspace=True, strict=True))
    except csv.Error:
        raise _UnconvertibleError from None
    texts = [part if f'"{part}"' in text else part.strip() for part in parts]
    if not any(texts) or re.search(r'(^|,)\s*""\s*(,|$)', text):
        raise _UnconvertibleError
    return [text for text in texts if text]


def _as_javascript_prints(value: Any) -> str | None:
    if isinstance(value, bool):
        return encode(value)
    if isinstance(value, int | float):
        return str(value).removesuffix(".0") if value == 0 or 1e-4 <= abs(value) < 2**53 else None
    return value if isinstance(value, str) else None


def _literally(text: str) -> str:
    return re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", text)


def _python_pattern(pattern: str) -> str:
    """In JavaScript, digits and word characters are ASCII, and $ does not match before a last line break."""
    tokens = _JS_TOKEN.findall(pattern)
    is_invalid = any(
        (token in ("^", "$", r"\b", r"\B") and after in "*+?{") or (token in "*+?}" and after == "+")
        for token, after in pairwise(tokens)
    )
    if is_invalid or _ONLY_TEXT_IN_JAVASCRIPT.search(pattern):
        raise _UnconvertibleError
    return "".join(map(_python_token, tokens))


def _python_token(token: str) -> str:
    if token in _OUTSIDE_A_SET:
        return _OUTSIDE_A_SET[token]
    if token.startswith("["):
        inside = re.findall(r"\\.|.", token[1:], re.DOTALL)
        return "[" + "".join(_IN_A_SET.get(part) or _shared(part) for part in inside)
    return _shared(token)


def _shared(token: str) -> str:
    is_other_escape = re.fullmatch(r"\\[A-Za-z]", token) and token[1] not in _SHARED_ESCAPES
    if is_other_escape or (token.startswith("(?") and token[2] not in ":=!<"):
        raise _UnconvertibleError
    return token
