"""Applying users' JSON Schemas, with no network access, with a time limit, and accepting masked values."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from contextvars import ContextVar
from functools import cache, lru_cache
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from evalhub.core.json_text import identity
from evalhub.core.messages import UserError
from evalhub.core.patterns import compile_pattern, found
from evalhub.core.privacy.masking import TOKEN

Keyword = Callable[[Any, Any, Any, Any], Iterable[ValidationError] | None]

_SAMPLE_DATA = {"const", "default", "enum", "example", "examples"}
_MAX_UNEVALUATED = 10_000  # items or properties. jsonschema compares each with each, and cannot be stopped
_deadline: ContextVar[float] = ContextVar("deadline")


def validate_schema(schema: Any) -> None:
    """Refuse a schema that could not be applied."""
    _validator(json.dumps(schema))


def violation(schema: Any, arguments: Any, deadline: float) -> ValidationError | None:
    """The most relevant schema error in the arguments. Raises TimeoutError if the time limit is reached."""
    validator = _validator(json.dumps(schema))
    _deadline.set(deadline)
    try:
        return best_match(validator.iter_errors(arguments))
    except (RecursionError, OverflowError, Unresolvable, UserError) as error:
        raise TimeoutError from error


@lru_cache(maxsize=512)
def _validator(text: str) -> Any:
    schema = json.loads(text)
    draft = validators.validator_for(schema, Draft202012Validator) if _names_a_draft(schema) else Draft202012Validator
    try:
        draft.check_schema(schema, format_checker=None)
    except SchemaError as error:
        raise UserError("schema.invalid", place=error.json_path, problem=error.message) from None
    _vet_parts(schema)
    # Wherever jsonschema meets "$schema", it goes back to its own unguarded keywords.
    bare = json.loads(text, object_hook=lambda part: _without(part, "$schema") if _names_a_draft(part) else part)
    return _guarded(draft)(bare, registry=Registry())


def _names_a_draft(schema: Any) -> bool:
    return isinstance(schema, dict) and isinstance(schema.get("$schema"), str)


def _without(schema: dict[str, Any], keyword: str) -> dict[str, Any]:
    return {key: value for key, value in schema.items() if key != keyword}


def _vet_parts(schema: Any) -> None:
    keywords = set()
    for keyword, value in _keywords(schema):
        keywords.add(keyword)
        if keyword in ("$ref", "$dynamicRef") and isinstance(value, str) and not _points_within(schema, value):
            raise UserError("schema.reference", reference=value)
        if keyword == "pattern" and isinstance(value, str):
            compile_pattern(value)
        if keyword == "patternProperties" and isinstance(value, dict):
            for pattern in value:
                compile_pattern(pattern)
    if {"patternProperties", "unevaluatedProperties"} <= keywords:  # jsonschema matches these with no time limit
        raise UserError("schema.unevaluated_patterns")


def _keywords(part: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(part, list):
        for item in part:
            yield from _keywords(item)
    elif isinstance(part, dict):
        for keyword, value in part.items():
            yield keyword, value
            if keyword in ("properties", "$defs", "definitions") and isinstance(value, dict):
                yield from _keywords(list(value.values()))
            elif keyword not in _SAMPLE_DATA:
                yield from _keywords(value)


def _points_within(schema: Any, reference: str) -> bool:
    resolver = Registry().resolver_with_root(DRAFT202012.create_resource(schema))
    try:
        return isinstance(resolver.lookup(reference).contents, dict | bool)
    except (Unresolvable, ValueError, TypeError):
        return False


@cache
def _guarded(draft: Any) -> Any:
    timed = {
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "additionalProperties": _other_properties,
        "uniqueItems": _unique_items,
    }
    return validators.extend(draft, {name: _guard(name, check) for name, check in (draft.VALIDATORS | timed).items()})


def _guard(name: str, keyword: Keyword) -> Keyword:
    # Text that holds a mask is still text, but a value that is all mask may have been a number.
    is_masked = TOKEN.fullmatch if name == "type" else TOKEN.search

    def guarded(validator: Any, value: Any, instance: Any, schema: Any) -> Iterable[ValidationError] | None:
        if time.thread_time() > _deadline.get():
            raise TimeoutError
        if name.startswith("unevaluated") and isinstance(instance, list | dict) and len(instance) > _MAX_UNEVALUATED:
            raise TimeoutError
        if isinstance(instance, str) and is_masked(instance):
            return None
        return keyword(validator, value, instance, schema)

    return guarded


def _pattern(validator: Any, pattern: str, instance: Any, schema: Any) -> Iterator[ValidationError]:
    if isinstance(instance, str) and not found(pattern, instance, _deadline.get()):
        yield ValidationError(f"{instance!r} does not match {pattern!r}")


def _pattern_properties(validator: Any, patterns: Any, instance: Any, schema: Any) -> Iterator[ValidationError]:
    for name in instance if isinstance(instance, dict) else ():
        for pattern, subschema in patterns.items():
            if found(pattern, name, _deadline.get()):
                yield from validator.descend(instance[name], subschema, path=name, schema_path=pattern)


def _other_properties(validator: Any, allowed: Any, instance: Any, schema: Any) -> Iterator[ValidationError]:
    if isinstance(instance, dict):
        patterns = schema.get("patternProperties", ())
        others = {
            name: value
            for name, value in instance.items()
            if not any(found(p, name, _deadline.get()) for p in patterns)
        }
        check = Draft202012Validator.VALIDATORS["additionalProperties"]
        yield from check(validator, allowed, others, _without(schema, "patternProperties"))


def _unique_items(validator: Any, wanted: bool, instance: Any, schema: Any) -> Iterator[ValidationError]:
    """jsonschema compares every pair of objects."""
    if wanted and isinstance(instance, list) and len(set(map(identity, instance))) < len(instance):
        yield ValidationError(f"{instance!r} has non-unique elements")
