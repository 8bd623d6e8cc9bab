"""An agent's answer as HTML. One that would be costly to lay out is shown as plain text."""

import re
from contextlib import suppress
from functools import cache
from typing import Any

import nh3
from django.utils.html import linebreaks
from markdown_it import MarkdownIt

MAX_LENGTH = 100_000
MAX_STEPS = 20_000  # the parser's attempts, and table cells. A short text gets fewer: a page can show many.
MAX_DEPTH = 50  # past twice this, the parser would drop the text


class TooCostlyError(Exception):
    pass


def to_html(text: str) -> str:
    steps = min(MAX_STEPS, 50 + len(text)) - _most_table_cells(text)
    if len(text) <= MAX_LENGTH:
        with suppress(TooCostlyError):
            return nh3.clean(_parser().render(text, {"steps": steps}), url_schemes={"http", "https", "mailto"})
    return linebreaks(text, autoescape=True)


@cache
def _parser() -> MarkdownIt:
    """No HTML, no images, and no link definitions: what the agent wrote stays visible, and loads nothing."""
    parser = MarkdownIt("js-default", {"breaks": True}).disable(["image", "reference"])
    parser.block.ruler.before("table", "count_step", _count_step)
    parser.inline.ruler.before("text", "count_step", _count_step)
    return parser


def _count_step(state: Any, *args: Any) -> bool:
    """A rule that matches nothing. The parser tries it first at every position."""
    state.env["steps"] -= 1
    if state.env["steps"] < 0 or state.level > MAX_DEPTH:
        raise TooCostlyError
    return False


def _most_table_cells(text: str) -> int:
    """A table fills each short row up to its header's width, all in one step."""
    cells = columns = 0
    for line in re.split(r"\r\n?|\n", text[:MAX_LENGTH]):
        if not line.strip(" \t"):
            columns = 0
        elif not line.strip("|-:> \t"):
            columns = max(columns, line.count("|"))
        cells += columns
    return cells
