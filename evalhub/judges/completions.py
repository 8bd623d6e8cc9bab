"""Reading a chat completion: its text, its tokens, and the signs that the model did not do the whole job."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from operator import add
from typing import Any

from evalhub.core.figures import amount
from evalhub.core.messages import Message, message
from evalhub.core.records.trace import Usage
from evalhub.core.records.usage import usage_in
from evalhub.core.scoring.prompt import Prompt
from evalhub.core.values import storable
from evalhub.judges.errors import quoting

OUT_OF_TOKENS = {"length", "max_tokens", "model_length"}
FILTERED = ("content_filter", "sensitive", "safety", "refusal")  # Gemini adds its category after the first

_CJK = "\u3040-\u30ff\u3400-\u9fff"
CJK_CHARACTER = re.compile(f"[{_CJK}]")
# Tokenisers split text into such pieces first, so each one is at least a token.
PIECE = re.compile(rf"[^\W\d_{_CJK}]+|\d{{1,3}}|[^\w\s]{{2,}}")
SMALLEST_WINDOW = 256  # tokens. A count under this leaves out a cache that the endpoint did not mention.
LEAST_CUT = 500  # tokens


@dataclass(frozen=True)
class Completion:
    text: str
    model: str
    usage: Usage
    finish_reason: str
    refusal: str

    def problem(self, prompt: Prompt) -> Message | None:
        """Why its text must not be read as a verdict. Asking again would end the same way."""
        if cut := cut_in(prompt, self.usage):
            return cut
        if self.refusal:
            return message("judge.refused", words=self.refusal[:300])
        if self.finish_reason.startswith(FILTERED):
            return quoting(message("judge.filtered"), self.text)
        # Some models pad a whole verdict until their tokens run out. In unfinished prose, a verdict is only a draft.
        if self.ran_out and not self.text.lstrip().startswith(("{", "```")):
            return message("judge.out_of_tokens")
        return None

    @property
    def ran_out(self) -> bool:
        return self.finish_reason in OUT_OF_TOKENS


def read_completion(body: str) -> Completion | None:
    """None for an error, whatever its status, and for anything else that is no completion."""
    with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
        reply = storable(json.loads(body))
        choice = reply["choices"][0]
        if choice.get("error"):  # OpenRouter's, when its provider fails half-way
            return None
        finish_reason = str(choice.get("finish_reason") or "").casefold()
        message = (choice.get("message") or {}) if finish_reason else choice["message"]
        text = _text_of(message.get("content"))
        if not text.strip() and finish_reason == "stop":  # LM Studio can put a whole reply there
            text = _text_of(message.get("reasoning_content") or message.get("reasoning"))
        refusal = message.get("refusal") or _parts(message.get("content"), "refusal")
        return Completion(text, str(reply.get("model") or ""), _usage_of(reply), finish_reason, str(refusal).strip())
    return None


def cut_in(prompt: Prompt, usage: Usage) -> Message | None:
    """Ollama and others drop what does not fit and answer 200. Only their count of the prompt's tokens shows it."""
    if usage.input is None or usage.input < SMALLEST_WINDOW:
        return None
    pieces, characters = map(add, _size_of_instructions(prompt.system), _size_of(prompt.document))
    # A cut ends within a few tokens of a context window's size, or half of it, so such a count needs less proof.
    if (usage.input + 2) % 512 <= 6:
        read, least = usage.input, pieces + characters / 2
    else:
        read, least = usage.input + (usage.cached or 0), 0.9 * (pieces + characters / 4)
    if least - read < LEAST_CUT:
        return None
    length = len(prompt.system) + len(prompt.document)
    return message("judge.prompt_cut", tokens=amount(usage.input), characters=amount(length))


def _size_of(text: str) -> tuple[int, int]:
    return len(PIECE.findall(text)), len(CJK_CHARACTER.findall(text))


# The instructions are most of a prompt, and the same in every call of a run.
_size_of_instructions = lru_cache(maxsize=16)(_size_of)


def _text_of(content: Any) -> str:
    return content if isinstance(content, str) else _parts(content, "text")


def _parts(content: Any, kind: str) -> str:
    parts = [part for part in content if isinstance(part, dict)] if isinstance(content, list) else []
    return "".join(str(part.get(kind, "")) for part in parts if str(part.get("type", kind)).endswith(kind))


def _usage_of(reply: dict[str, Any]) -> Usage:
    """Cached tokens are a part of the input, also where a gateway counts them apart."""
    usage = usage_in(reply)
    if usage.input is None or not isinstance(reply["usage"], dict):
        return usage
    details = reply["usage"].get("prompt_tokens_details")
    counts = reply["usage"] | (details if isinstance(details, dict) else {})

    def count(*names: str) -> int:
        return max((counts[name] for name in names if type(counts.get(name)) is int), default=0)

    cached = count("cached_tokens", "prompt_cache_hit_tokens", "cache_read_input_tokens")
    in_cache = max(cached, 0) + count("cache_write_tokens", "cache_creation_input_tokens")
    written = count("completion_tokens")
    if in_cache > usage.input or (in_cache > 0 and count("total_tokens") == usage.input + in_cache + written):
        usage = Usage(input=usage.input + in_cache, output=written or usage.output)
    return usage.model_copy(update={"cached": cached}) if cached > 0 else usage
