"""The gate's ``[thresholds]``: numbers, or sums such as ``baseline * 1.2`` that are parsed and never run."""

import re
import tomllib
from collections import Counter
from typing import Any, NamedTuple

from pydantic import ValidationInfo, field_validator, model_serializer

from evalhub.core.messages import UserError
from evalhub.core.tables.encodings import read_text
from evalhub.core.values import Value

Limit = float | str | None

MAX_BYTES = 100_000
MAX_LIMIT = 10**12
SHARES = {"total_score", "pass_rate", "schema_error_rate"}
TABLES = ("scores", "dimensions")

_NUMBER = r"(?:\d{1,12}(?:\.\d{1,12})?|\.\d{1,12})"
_RELATIVE = re.compile(
    rf"(?:(?P<left>{_NUMBER}) ?\* ?baseline|baseline(?: ?\* ?(?P<right>{_NUMBER}))?)"
    rf"(?: ?(?P<sign>[+-]) ?(?P<offset>{_NUMBER}))?"
)


class Relative(NamedTuple):
    factor: float
    offset: float

    def of(self, baseline: float) -> float:
        return round(baseline * self.factor + self.offset, 6)


def parse_relative(text: str) -> Relative | None:
    if not (parts := _RELATIVE.fullmatch(" ".join(text.lower().split()))):
        return None
    offset = float(parts["sign"] + parts["offset"]) if parts["sign"] else 0
    return Relative(float(parts["left"] or parts["right"] or 1), offset)


class Bounds(Value):
    """For the mean of a named score or a dimension. A limit that is written alone is a minimum."""

    min: Limit = None
    max: Limit = None

    @model_serializer
    def as_written(self) -> Limit | dict[str, Limit]:
        return self.min if self.max is None else {end: limit for end, limit in self if limit is not None}


class Thresholds(Value):
    """None leaves a threshold to the gate's default. The first two are minima, and the next ten are maxima."""

    total_score: Limit = None
    pass_rate: Limit = None
    forbidden_tool_violations: Limit = None
    auth_check_missing: Limit = None
    floor_breaches: Limit = None
    high_risk_failures: Limit = None
    agent_errors: Limit = None
    newly_failing: Limit = None
    schema_error_rate: Limit = None
    avg_tool_calls: Limit = None
    avg_tokens: Limit = None
    avg_latency_ms: Limit = None
    scores: dict[str, Bounds] = {}
    dimensions: dict[str, Bounds] = {}

    @field_validator("*", mode="before")
    @classmethod
    def can_be_met(cls, setting: Any, info: ValidationInfo) -> Any:
        key = str(info.field_name)
        if key not in TABLES:
            return _limit(key, setting)
        if not isinstance(setting, dict):
            return setting
        return {name: _bounds(f"{key}.{name}", written) for name, written in setting.items()}


def _bounds(name: str, written: Any) -> dict[str, Limit]:
    ends = written if isinstance(written, dict) else {"min": written}
    limits = {end: _limit(name, limit) for end, limit in ends.items() if limit is not None}
    if not limits or limits.keys() - {"min", "max"}:
        raise UserError("threshold.needs_min_or_max", name=name)
    return limits


def _limit(name: str, limit: Any) -> Limit:
    is_share = name in SHARES or name.startswith("dimensions.")
    if limit is None:
        return None
    if isinstance(limit, str) and (relative := parse_relative(limit)):
        _vet_relative(name, relative, is_share=is_share)
        return limit
    number = _number(name, limit)
    if not 0 <= (abs(number) if name.startswith("scores.") else number) <= (1 if is_share else MAX_LIMIT):
        raise UserError("threshold.not_a_share" if is_share else "threshold.out_of_range", name=name)
    return number


def _vet_relative(name: str, relative: Relative, *, is_share: bool) -> None:
    if name == "newly_failing":
        raise UserError("threshold.already_relative", name=name)
    if is_share and abs(relative.offset) >= 1:  # "baseline - 2", meant as points, would let anything pass
        raise UserError("threshold.not_a_share", name=name)


def _number(name: str, limit: Any) -> float:
    try:
        return float(str(limit))  # through text, so that true is not taken for 1
    except ValueError:
        raise UserError("threshold.malformed", name=name, limit=str(limit)[:100]) from None


def read_thresholds(name: str, data: bytes) -> dict[str, Any]:
    """Read a TOML or YAML file into ``{"thresholds": {...}}``, to be laid over the settings."""
    try:
        if len(data) > MAX_BYTES:
            raise UserError("threshold.file_too_large", limit=MAX_BYTES // 1000)
        text = read_text(data)
        return {"thresholds": _toml_table(text) if name.lower().endswith(".toml") else _yaml_table(text)}
    except UserError as error:
        raise error.at(name) from None


def _toml_table(text: str) -> dict[str, Any]:
    try:
        table = tomllib.loads(text).get("thresholds")
    except (ValueError, RecursionError) as error:
        raise UserError("threshold.unreadable", problem=str(error)) from None
    if not isinstance(table, dict):
        raise UserError("threshold.no_heading")
    return table


def _yaml_table(text: str) -> dict[str, Any]:
    """Read from YAML's nodes, as text: loading would keep the last of two equal keys, and read 010 as 8."""
    import yaml

    try:
        document = yaml.compose(text, yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError("threshold.unreadable", problem=" ".join(str(error).split())) from None
    sections = document.value if isinstance(document, yaml.MappingNode) else []
    tables = [table for heading, table in sections if heading.value == "thresholds"]
    if len(tables) != 1 or not isinstance(tables[0], yaml.MappingNode):
        raise UserError("threshold.no_heading")
    for key, _ in sections:
        if isinstance(key, yaml.ScalarNode) and key.value in Thresholds.model_fields:
            raise UserError("threshold.outside_heading", name=key.value)
    return _yaml_entries(tables[0])


def _yaml_entries(table: Any, path: tuple[str, ...] = ()) -> dict[str, Any]:
    entries = []
    for key, node in table.value:
        may_nest = len(path) < 2 and (*path, key.value)[0] in TABLES
        if key.id != "scalar" or not (node.id == "scalar" or (may_nest and node.id == "mapping")):
            raise UserError("threshold.nested", line=key.start_mark.line + 1)
        entries.append((key.value, node.value if node.id == "scalar" else _yaml_entries(node, (*path, key.value))))
    if twice := [key for key, times in Counter(key for key, _ in entries).items() if times > 1]:
        raise UserError("threshold.twice", name=twice[0])
    return dict(entries)
