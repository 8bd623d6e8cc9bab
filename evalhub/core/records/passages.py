"""What an agent retrieved before it answered."""

from contextlib import suppress
from typing import Any

from evalhub.core.messages import UserError
from evalhub.core.tables import cells
from evalhub.core.values import Value


class Passage(Value):
    id: str = ""
    text: str = ""


def take_passages(values: dict[str, Any]) -> list[Passage] | None:
    """Removes ``retrieved`` from a row. If it is no list of passages, it stays in the row and nothing is known."""
    stated = values.get("retrieved")
    if isinstance(stated, str):
        with suppress(UserError):
            stated = cells.structured(stated, "retrieved")
    if isinstance(stated, dict) or (isinstance(stated, str) and not stated.lstrip().startswith(("[", "{"))):
        stated = [stated]
    if not isinstance(stated, list):
        return None
    passages = [passage for entry in stated if (passage := _passage(entry))]
    if len(passages) < len(stated):
        return None
    del values["retrieved"]
    return passages


def _passage(entry: Any) -> Passage | None:
    if isinstance(entry, str):
        return Passage(text=entry)
    if not isinstance(entry, dict):
        return None
    text = next((entry[key] for key in ("text", "content", "page_content") if entry.get(key)), None)
    passage = Passage(id=cells.text(entry.get("id")).strip(), text=cells.text(text))
    return passage if passage.id or passage.text else None
