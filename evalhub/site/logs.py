"""The log's format. Secrets are taken out of the finished line, where a library or a traceback may have put them."""

import logging
import os
import re

SECRET_VARIABLE = re.compile(r"(OPENAI|EVALHUB)_.*(KEY|SECRET|PASSWORD)|PGPASSWORD")
SHORTEST_SECRET = 8  # anything shorter is a placeholder, and could be any word
SECRETS = re.compile(
    r"""
      (?<=://) [^/\s@:]* : [^/\s]+ (?=@)   # the password in an address
    | (?<=/) [\w-]{36,}                    # the token of an invitation or of a password link
    | \b eh_ [\w-]{20,}                    # an API key
    """,
    re.VERBOSE | re.ASCII,
)


class DiscreetFormatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("{asctime} {levelname} {name}: {message}", style="{")

    def format(self, record: logging.LogRecord) -> str:
        line = super().format(record)
        for name, value in os.environ.items():
            if SECRET_VARIABLE.fullmatch(name) and len(value) >= SHORTEST_SECRET:
                line = line.replace(value, "[secret]")
        return SECRETS.sub("[secret]", line)
