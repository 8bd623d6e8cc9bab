"""One message to one destination, in its reader's language, and the result of sending it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from evalhub.core.messages import Message
from evalhub.core.values import one_line

CUT = "…"


@dataclass(frozen=True)
class Notice:
    id: str
    project: str
    headline: str
    evidence: Sequence[str]
    link: str
    alerts: Sequence[Mapping[str, Any]] = ()  # uncut, for a program to read

    @property
    def title(self) -> str:
        """It starts with the product's name, which a bot that demands a keyword can be given."""
        return one_line(f"EvalHub · {self.project}: {self.headline}")

    @property
    def words(self) -> str:
        return "\n".join([self.title, *(f"• {one_line(line)}" for line in self.evidence)])

    @property
    def text(self) -> str:
        return f"{self.words}\n{self.link}"

    def fitted(self, limit: int, escapes: Mapping[str, str]) -> str:
        """At most ``limit`` bytes of UTF-8. The link survives, and no character or escape is cut in two."""
        ending = f"\n{self.link}"
        room = limit - len((CUT + ending).encode())
        kept = []
        for character in self.words:
            spelt = escapes.get(character, character)
            room -= len(spelt.encode())
            if room < 0:
                kept.append(CUT)
                break
            kept.append(spelt)
        return "".join(kept) + ending


@dataclass(frozen=True)
class Failure:
    message: Message
    retryable: bool = False  # trying again may help
    wait: float = 0  # seconds, where the receiver asks for some
