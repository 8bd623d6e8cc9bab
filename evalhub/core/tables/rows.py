import hashlib
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple, TextIO, TypeVar

from evalhub.core.limits import MAX_ROW_CHARACTERS
from evalhub.core.messages import Message, UserError, message
from evalhub.core.tables.encodings import codec_of

T = TypeVar("T")

ROW_TOO_LARGE = message("file.row_too_large", limit=MAX_ROW_CHARACTERS)


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes | Path = field(repr=False)  # a large file stays on disk
    encoding: str = ""  # as the user stated it
    region: str = ""  # the project's, which helps to guess an encoding
    notes: list[Message] = field(default_factory=list, compare=False)  # for the user, added as it is read

    def __post_init__(self) -> None:
        if self.encoding:
            codec_of(self.encoding)  # an unknown name is refused even if the file does not need it

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    @property
    def data(self) -> bytes:
        """All of it in memory. For a file that may be large, use ``open``."""
        return self.content if isinstance(self.content, bytes) else self.content.read_bytes()

    def open(self) -> io.BytesIO | io.BufferedReader:
        return io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content.open("rb")

    def is_same_file(self, other: "Upload") -> bool:
        return self.size == other.size and self._digest() == other._digest()

    def _digest(self) -> bytes:
        with self.open() as stream:
            return hashlib.file_digest(stream, "sha256").digest()

    def note(self, message: Message) -> None:
        if message not in self.notes:  # a file may be read twice
            self.notes.append(message)


class File(NamedTuple):
    """An upload, or one of the files packed in it."""

    name: str
    stream: IO[bytes]

    def starts_with(self, signatures: bytes | tuple[bytes, ...]) -> bool:
        start = self.stream.read(8)
        self.stream.seek(0)
        return start.startswith(signatures)


@dataclass(frozen=True, slots=True)
class Row:
    file: str
    line: int  # where the row starts
    values: dict[str, Any]  # a blank cell is None
    problem: Message | None = None  # why the row cannot be read
    headers: Mapping[str, str] = field(default_factory=dict, compare=False)  # by column, where the file's name differs
    # What a row with a problem held and `values` cannot, so that it can be handed back whole.
    text: str = field(default="", compare=False)
    extra: Sequence[Any] = field(default=(), compare=False)  # the cells beyond the last column

    def parse(self, parser: Callable[[dict[str, Any]], T]) -> T:
        """For imports that stop at a broken row: any error names this file and line, and the file's own header."""
        if self.problem:
            raise UserError.of(self.problem).at(self.file, self.line)
        try:
            return parser(self.values)
        except UserError as error:
            raise UserError.of(with_labels(error.message, self.headers)).at(self.file, self.line) from None


def with_labels(problem: Message, labels: Mapping[str, str]) -> Message:
    """The message with each column under the name that the user saw: their own header, or a form's label."""
    params = dict(problem.params)
    if "column" in params:
        params["column"] = labels.get(params["column"], params["column"])
    for name in {"columns", "found"} & params.keys():
        if isinstance(params[name], list):
            params[name] = [labels.get(column, column) for column in params[name]]
    return message(problem.code, **params)


def limited_lines(text: TextIO) -> Iterator[str]:
    """A line that is longer than a row may be is cut just past that length, and never held whole."""
    while line := text.readline(MAX_ROW_CHARACTERS + 1):
        yield line
        while len(line) > MAX_ROW_CHARACTERS and not line.endswith(("\n", "\r")):
            line = text.readline(MAX_ROW_CHARACTERS + 1)


def none_if_blank(value: Any) -> Any:
    return None if isinstance(value, str) and (not value or value.isspace()) else value
