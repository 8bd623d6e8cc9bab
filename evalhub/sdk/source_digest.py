"""A digest of a scorer's source, which changes when the scorer may give other results.

It covers the function, and the user's own functions and constants that the function names. It leaves out comments,
layout and the rest of the file, which may hold the agent.
"""

import ast
import functools
import hashlib
import inspect
import sysconfig
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType, ModuleType
from typing import Any

_LIBRARIES = tuple(map(sysconfig.get_path, ["stdlib", "purelib", "platlib"]))


def source_digest(function: Any) -> str:
    return hashlib.sha256("\n".join(_sources(function, set())).encode(errors="replace")).hexdigest()[:32]


def _sources(thing: Any, seen: set[int]) -> Iterator[str]:
    if isinstance(thing, str | int | float | None):
        yield repr(thing)
    elif id(thing) not in seen:
        seen.add(id(thing))
        if isinstance(thing, FunctionType | type):
            yield _text_of(thing) if _is_users(thing) else thing.__qualname__
        if isinstance(thing, FunctionType) and _is_users(thing):
            yield from _assignments(thing)
        for part in _parts(thing):
            yield from _sources(part, seen)


def _parts(thing: Any) -> list[Any]:
    """A list or dict is left out, because a scorer may fill one as it runs."""
    if isinstance(thing, tuple):
        return list(thing)
    if isinstance(thing, functools.partial):
        return [thing.func, *thing.args, *thing.keywords.values()]
    if inspect.ismethod(thing):
        return [thing.__func__, thing.__self__]
    if isinstance(thing, type):
        return [part for part in vars(thing).values() if isinstance(part, FunctionType)] if _is_users(thing) else []
    wrapped = [thing.__wrapped__] if callable(thing) and hasattr(thing, "__wrapped__") else []
    if isinstance(thing, FunctionType):
        return [*wrapped, *_named_by(thing)] if _is_users(thing) else wrapped
    is_own_object = callable(thing) and _is_users(type(thing))
    return [type(thing), *getattr(thing, "__dict__", {}).values()] if is_own_object else wrapped


def _named_by(function: FunctionType) -> Iterator[Any]:
    yield from function.__defaults__ or ()
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # it is still empty
            yield cell.cell_contents
    names = _names(function.__code__)
    for value in [function.__globals__[name] for name in names if name in function.__globals__]:
        members = [vars(value).get(name) for name in names] if isinstance(value, ModuleType) else [value]
        yield from (member for member in members if callable(member) and _is_users(member))
        if isinstance(value, str | int | float | tuple) and "__file__" not in function.__globals__:  # in a notebook
            yield value


def _names(code: CodeType) -> list[str]:
    inner = (name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant))
    return sorted({*code.co_names, *inner})


def _assignments(function: FunctionType) -> Iterator[str]:
    """The lines that set the module's variables, since a variable's value can differ from one call to the next."""
    with suppress(OSError, SyntaxError):
        statements = ast.parse("".join(inspect.findsource(function)[0])).body
        for statement in (each for each in statements if isinstance(each, ast.Assign | ast.AnnAssign)):
            targets = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
            if any(isinstance(name.ctx, ast.Store) and name.id in _names(function.__code__) for name in targets):
                yield ast.unparse(statement)


def _text_of(thing: FunctionType | type) -> str:
    with suppress(OSError, TypeError, SyntaxError):
        if thing.__name__ != "<lambda>":  # whose source is the whole line that it stands in
            return ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(thing))))
    return _compiled(thing.__code__) if isinstance(thing, FunctionType) else thing.__qualname__


def _compiled(code: CodeType) -> str:
    constants = [
        _compiled(each)
        if isinstance(each, CodeType)
        else sorted(map(repr, each))
        if isinstance(each, frozenset)
        else each
        for each in code.co_consts
    ]
    return repr([code.co_code, code.co_names, constants])


def _is_users(thing: Any) -> bool:
    thing = thing if isinstance(thing, FunctionType | type) else getattr(thing, "__wrapped__", type(thing))
    try:
        return not inspect.getfile(thing).startswith(_LIBRARIES)
    except (TypeError, OSError):  # built in, or a class in a notebook
        return getattr(thing, "__module__", "") == "__main__"
