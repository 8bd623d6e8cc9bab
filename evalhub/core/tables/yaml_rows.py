"""A YAML document that holds one row or a list of them, read as YAML 1.2: "no" is text, and so are dates and 12:30."""

import re
from collections.abc import Iterator
from typing import Any, TextIO

import yaml

from evalhub.core.json_text import clean
from evalhub.core.limits import MAX_EXPANDED_CHARACTERS, MAX_NESTING, MAX_YAML_CHARACTERS
from evalhub.core.messages import UserError
from evalhub.core.tables.headers import Names
from evalhub.core.tables.json_rows import row_of
from evalhub.core.tables.rows import Row

_TAG = "tag:yaml.org,2002:"
_PLAIN_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?(0|[1-9][0-9]*)",  # 007 stays text, as it does in a table
    "float": r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[1-9][0-9]*(?=[eE]))([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}
_VALUE_SIZE = 10  # what a value counts for, besides its text


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    yaml_implicit_resolvers = {
        None: [(_TAG + kind, re.compile(rf"(?:{pattern})\Z")) for kind, pattern in _PLAIN_SCALARS.items()]
    }
    yaml_constructors = {
        tag: construct
        for tag, construct in yaml.SafeLoader.yaml_constructors.items()
        if tag is None or tag.removeprefix(_TAG) in {*_PLAIN_SCALARS, "str", "seq", "map"}
    }

    def construct_document(self, node: yaml.Node) -> Any:
        _refuse_repeated_keys(node)
        return super().construct_document(node)


def read_yaml(file: str, text: TextIO, names: Names) -> Iterator[Row]:
    source = text.read(MAX_YAML_CHARACTERS + 1)
    try:
        if len(source) > MAX_YAML_CHARACTERS:
            raise UserError("file.yaml_too_large", limit=MAX_YAML_CHARACTERS)
        _check_size(source)
        loader = _Loader(source)
        if (root := loader.get_single_node()) is None:
            return
        data = clean(loader.construct_document(root))
    except UserError as error:
        raise error.at(file) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else None
        raise UserError("file.invalid_yaml", problem=error.problem).at(file, line) from None
    except (yaml.YAMLError, ValueError, LookupError, RecursionError) as error:
        raise UserError("file.invalid_yaml", problem=" ".join(str(error).split())[:200]).at(file) from None
    for node, value in zip(root.value, data, strict=True) if isinstance(data, list) else [(root, data)]:
        yield row_of(file, node.start_mark.line + 1, value, names)


def _check_size(source: str) -> None:
    """Before anything is built, since a few aliases can stand for more than there is memory for."""
    total = 0
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(source, _Loader):
        if isinstance(event, yaml.AliasEvent):
            is_inside_itself = any(anchor == event.anchor for anchor, _ in opened)
            total += MAX_EXPANDED_CHARACTERS + 1 if is_inside_itself else sizes.get(event.anchor, 0)
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = _VALUE_SIZE + len(event.value)
            total += sizes[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
            total += _VALUE_SIZE
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = total - start
        if len(opened) > MAX_NESTING:
            raise UserError("file.too_deep", limit=MAX_NESTING)
        if total > MAX_EXPANDED_CHARACTERS:
            raise UserError("file.expands_too_far")


def _refuse_repeated_keys(node: yaml.Node) -> None:
    """PyYAML would keep the last, and so drop the first of two lists of checks."""
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _refuse_repeated_keys(item)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"repeated key {key.value[:60]}", problem_mark=key.start_mark)
                seen.add(key.value)
            _refuse_repeated_keys(value)
