"""The child process of connection.py. It answers pickled API requests until its input ends."""

import os
import pickle
import sys
from contextlib import suppress
from typing import Any

from evalhub.cli.local import local_http
from evalhub.core.messages import UserError


def serve() -> None:
    questions, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def answer(value: Any) -> None:
        pickle.dump(value, answers)
        answers.flush()

    try:
        with local_http(pickle.load(questions), worker=True) as http, suppress(EOFError):
            answer(None)
            while True:
                method, url, headers, content = pickle.load(questions)
                response = http.request(method, url, headers=headers, content=content)
                answer((response.status_code, {"content-type": response.headers["content-type"]}, response.content))
    except UserError as error:
        answer(error.message.model_dump())


if __name__ == "__main__":
    serve()
