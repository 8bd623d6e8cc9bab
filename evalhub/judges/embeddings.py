"""Texts as vectors, from an OpenAI-compatible endpoint."""

import base64
from collections.abc import Sequence
from typing import Any

import anyio
import httpx2
import numpy as np
import openai

from evalhub.core.config.channels import Channel
from evalhub.core.messages import UserError
from evalhub.judges import errors


class InputRefusedError(UserError):
    """Fewer texts, or other texts, may be accepted."""


def embed(channel: Channel, model: str, texts: Sequence[str], timeout: float) -> Any:
    """One call. Returns a unit vector for each text."""
    try:
        response = anyio.run(_post, channel, model, texts, timeout)
    except TimeoutError:
        raise UserError("topics.timed_out", seconds=timeout) from None
    except openai.APIConnectionError:
        raise UserError.of(errors.of_connection(channel).message) from None
    if not response.is_success:
        fault = errors.of_response(response, channel, model)
        is_about_input = response.status_code in {400, 413, 422} and not (fault.fatal or fault.of_channel)
        raise (InputRefusedError if is_about_input else UserError)(fault.message.code, **fault.message.params)
    try:
        return _unit_vectors(response.json()["data"], len(texts))
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        raise UserError("topics.no_vectors") from None


async def _post(channel: Channel, model: str, texts: Sequence[str], timeout: float) -> httpx2.Response:
    options = channel.client_options(openai.DefaultAsyncHttpx2Client)
    async with openai.AsyncOpenAI(**options, max_retries=0, timeout=None) as sdk:
        with anyio.fail_after(timeout):  # the client's own timeout is for each read
            try:
                # The client would ask for base64, which some endpoints refuse.
                create = sdk.embeddings.with_raw_response.create
                return (await create(model=model, input=list(texts), encoding_format="float")).http_response
            except openai.APIStatusError as error:
                return error.response


def _unit_vectors(data: list[dict[str, Any]], count: int) -> Any:
    # Some endpoints leave out an index of 0, or every index.
    given = [item["embedding"] for item in sorted(data, key=lambda item: item.get("index") or 0)]
    rows = [np.frombuffer(base64.b64decode(row), "<f4") if isinstance(row, str) else row for row in given]
    vectors = np.array(rows, dtype=np.float64)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    if vectors.ndim != 2 or len(vectors) != count or not (np.isfinite(lengths).all() and lengths.all()):
        raise ValueError("not one vector for each text")
    return vectors / lengths
