import io
import json

import pytest

from evalhub.core import json_stream
from evalhub.core.json_stream import read_members, write_members

ITEMS = [{"text": '退款\n"]}' * 30, "deep": [[], {}, [1.5e300, None]]}, 12345.678e-9, True, "x" * 500]


def rewritten(text, indent=None):
    return "".join(write_members(read_members(io.StringIO(text), "rows"), indent=indent))


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("rows", [[], ITEMS])
def test_a_document_is_the_same_wherever_the_window_ends(monkeypatch, rows, indent):
    document = {"first": {"a": [1, 2]}, "rows": rows, "last": 1234567}
    for window in range(1, 120):
        monkeypatch.setattr(json_stream, "WINDOW", window)
        assert rewritten(json.dumps(document, indent=1), indent) == json.dumps(
            document, ensure_ascii=False, indent=indent
        )


def test_a_cut_or_broken_document_is_refused():
    whole = json.dumps({"rows": [{"a": "b"}, 12], "last": 1})
    for text in [*(whole[:end] for end in range(len(whole))), whole + "{}", '{"rows": 1}', '{"rows": [1 2]}', "[]"]:
        with pytest.raises(ValueError, match=r"Expect|Unterminated"):
            rewritten(text)
