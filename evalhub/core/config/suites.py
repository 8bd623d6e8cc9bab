"""``[suites.NAME]``: which settings a suite may own, and catching a misspelt name."""

import difflib
import re
from collections.abc import Collection, Mapping
from typing import Any

from evalhub.core.config.errors import nearest
from evalhub.core.config.overlay import Path, paths_of
from evalhub.core.messages import Message, UserError, message, some_of
from evalhub.core.values import folded

MAX_SUITES = 200
MAX_NAME = 100
SECTIONS = ["dimensions", "rules", "models", "evaluation", "thresholds"]
LOCAL_SECTIONS = ["scorers"]  # they name code, so only the local file may hold them
PROJECT_WIDE = {("evaluation", key) for key in ("live_judge_rate", "cases_path", "result_path")}
ALIKE = 0.8  # difflib's ratio


def suite_may_own(path: Path) -> bool:
    return path[0] in SECTIONS and path not in PROJECT_WIDE


def vet_suite(name: str, own: Mapping[str, Any], project_sections: Collection[str]) -> None:
    if name != " ".join(name.split()) or not 0 < len(name) <= MAX_NAME or not name.isprintable():
        raise UserError("name.invalid", limit=MAX_NAME)
    for section in own:
        if section in LOCAL_SECTIONS:
            raise UserError("config.local_only", key=section)
        if section not in SECTIONS and section not in project_sections:
            raise UserError(
                "config.not_a_suite_table", key=section, nearest=nearest(section, SECTIONS + LOCAL_SECTIONS)
            )
    for path in paths_of({section: table for section, table in own.items() if section != "suites"}):
        if not suite_may_own(path):
            raise UserError("config.project_wide", key=".".join(path))
    if "suites" in own:
        raise UserError("config.project_wide", key="suites")


def check_suite_name(suite: str, configured: Collection[str], existing: Collection[str]) -> Message | None:
    """A suite whose table is not found gets the project's checks, which may be weaker.

    So a likely misspelling, in the table's name or in the run's, is refused. Any other doubt gives a warning.
    """
    if suite in configured:
        return None
    doubtful = [name for name in configured if name not in existing or suite not in existing]
    if alike := next((name for name in doubtful if _are_alike(name, suite)), None):
        raise UserError("config.suite_misspelt", suite=suite, nearest=alike)
    return message("config.suite_without_settings", suite=suite, names=some_of(doubtful, 10)) if doubtful else None


def _are_alike(one: str, other: str) -> bool:
    """Names with other numbers, such as week-1 and week-2, differ on purpose."""
    one, other = folded(one), folded(other)
    same_numbers = re.findall(r"\d+", one) == re.findall(r"\d+", other)
    return same_numbers and difflib.SequenceMatcher(None, one, other).ratio() >= ALIKE
