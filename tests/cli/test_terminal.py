import json

import pytest

from evalhub.cli.terminal import note, show, show_json


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("failed\n::error::no", "failed\n:\\:error::no"),
        (" \t\u3000::add-mask::x", " \t\u3000:\\:add-mask::x"),
        ("a\r::error::no\x1b[2J\x9b", "a\ufffd::error::no\ufffd[2J\ufffd"),
        ("see ###[error]no ##vso[task.complete]", "see ###\\[error]no ##vso\\[task.complete]"),
        ("std::vector ## [a]", "std::vector ## [a]"),
    ],
)
def test_users_text_commands_neither_the_terminal_nor_ci(capsys, text, shown):
    show(text)
    note(text)
    assert capsys.readouterr() == (f"{shown}\n", f"{shown}\n")
    show_json([text])
    printed = capsys.readouterr().out
    assert json.loads(printed) == [text]
    assert not any(mark in printed for mark in ("##[", "##vso[", "\x9b"))
