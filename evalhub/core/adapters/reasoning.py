"""Reasoning that a model server left in the text of the answer."""

import re

_CODE = re.compile(r"```.*?```|`[^`\n]+`", re.DOTALL)
_TAG = r"(?:seed:)?think|thinking|thought|reasoning"
_MARK = re.compile(
    rf"(?P<open><(?:{_TAG})>|◁think▷|\[THINK\]|<\|begin_of_thought\|>|<\|channel\|>analysis<\|message\|>)"
    rf"|</(?:{_TAG})>|◁/think▷|\[/THINK\]|<\|end_of_thought\|>|<\|channel\|>final<\|message\|>",
    re.IGNORECASE,
)
_FOLDED = re.compile(r'^<details type="reasoning".*?(?:</details>|\Z)\s*', re.DOTALL | re.MULTILINE)  # Open WebUI


def outside_code(text: str) -> str:
    """With spaces in place of Markdown code, where a tag is being talked about and not used."""
    return _CODE.sub(lambda code: " " * len(code[0]), text) if "`" in text else text


def without_reasoning(text: str) -> str:
    """The opening tag may be missing, because the prompt held it, and so may the closing one, if tokens ran out."""
    if not ("<" in text or "[" in text or "◁" in text):  # far quicker than the patterns
        return text
    text = _FOLDED.sub("", text)
    if not _MARK.search(text):
        return text
    visible = outside_code(text)
    said: list[str] = []
    start: int | None = 0  # of the words being said; None inside reasoning
    for mark in _MARK.finditer(text):
        if start is not None and visible[mark.start()] == " ":
            continue
        if not mark["open"]:
            start = mark.end()
        elif start is not None and (not visible[start : mark.start()].strip() or _MARK.search(text, mark.end())):
            said.append(text[start : mark.start()])
            start = None
    return text if start == 0 else "".join([*said, "" if start is None else text[start:]]).strip()
