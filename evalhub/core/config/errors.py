"""Saying what is wrong with a setting, in the reader's language and by the name that they typed."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from evalhub.core.messages import UserError
from evalhub.core.records.rubric import Dimension
from evalhub.core.scoring.rules import RULE_TYPES

# These name code, files, addresses and variables of the caller's machine, so a server never takes them.
LOCAL_KEYS = {
    "project": ["name"],
    "channel": ["base_url", "api_key_env"],
    "evaluation": ["cases_path", "result_path"],
    "agent": ["fixture"],
}


def explain(error: ValidationError, data: Mapping[str, Any], shape: type[BaseModel]) -> UserError:
    # A misspelt key also leaves the right one missing; the misspelling is the cause.
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    key, (*parents, last) = _key(problem, data), problem["loc"]
    if problem["type"] == "union_tag_invalid":
        tag = problem["ctx"]["tag"]
        return UserError("config.unknown_rule", key=key, type=tag, nearest=nearest(tag, RULE_TYPES))
    if problem["type"] != "extra_forbidden":
        return _bad_value(key, problem)
    if parents and last in LOCAL_KEYS.get(str(parents[0]), []):
        return UserError("config.local_only", key=key)
    return UserError("config.unknown_key", key=key, nearest=nearest(str(last), _keys_under(parents, shape)))


def nearest(word: str, known: Iterable[str]) -> str:
    return difflib.get_close_matches(word.lower(), known, n=1, cutoff=0)[0]


def _bad_value(key: str, problem: ErrorDetails) -> UserError:
    match problem["type"], problem.get("ctx", {}):
        case "greater_than_equal", {"ge": limit}:
            return UserError("config.at_least", key=key, limit=limit)
        case "greater_than", {"gt": limit}:
            return UserError("config.above", key=key, limit=limit)
        case "less_than_equal", {"le": limit}:
            return UserError("config.at_most", key=key, limit=limit)
        case "string_too_long", {"max_length": limit}:
            return UserError("config.too_long", key=key, limit=limit)
        case "literal_error", {"expected": choices}:
            return UserError("config.one_of", key=key, choices=choices.replace(" or ", ", "))
        case "list_type", _:
            return UserError("config.needs_list", key=key)
        case "missing" | "too_short", _:
            return UserError("config.needed", key=key)
        case "union_tag_not_found", _:
            return UserError("config.needed", key=f"{key}.type")
    return UserError("config.wrong_kind", key=key, value=str(problem["input"])[:60])


def _key(problem: ErrorDetails, data: Mapping[str, Any]) -> str:
    match problem["loc"], data:
        case ("dimensions", int(place), *rest), {"dimensions": dict(table)}:
            path = ["dimensions", list(table)[place], *rest]
        case ("rules", int(place), *rest), _:
            path = [f"rules[{place + 1}]", *rest[1:]]  # without the rule's type
        case _:
            path = list(problem["loc"])
    return ".".join(str(part) for part in path if part != "[key]")


def _keys_under(parents: Sequence[int | str], shape: type[BaseModel]) -> list[str]:
    match parents:
        case ["rules", _, str(rule_type)]:
            return list(RULE_TYPES[rule_type].model_fields)
        case ["dimensions", *_]:
            return list(Dimension.model_fields)
        case ["cost", "prices", _]:
            return ["input", "output", "cached_input"]
        case [str(section), *_]:
            return [*type(shape.model_fields[section].default).model_fields, *LOCAL_KEYS.get(section, [])]
    sections = {name: field.default for name, field in shape.model_fields.items()}  # its heading may be missing
    keys = (f"{name}.{key}" for name, s in sections.items() if isinstance(s, BaseModel) for key in type(s).model_fields)
    return [*sections, *keys]
