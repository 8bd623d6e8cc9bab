"""Where judges are reached. Only the environment defines a channel; settings may only choose among them."""

import os
from dataclasses import dataclass, field

from evalhub.formats.addresses import is_web_address
from evalhub.formats.messages import Refusal


@dataclass(frozen=True)
class Channel:
    base_url: str = field(repr=False)
    api_key: str = field(repr=False)
    url_variable: str
    key_variable: str

    def redacted(self, text: str) -> str:
        """Some endpoints repeat the key in their error. A short one is a placeholder, and could be any word."""
        return text.replace(self.api_key, "[key]") if len(self.api_key) >= 8 else text


def channel_named(name: str = "") -> Channel:
    prefix = f"EVALHUB_CHANNEL_{name.upper()}" if name else "OPENAI"
    url_variable, key_variable = f"{prefix}_BASE_URL", f"{prefix}_API_KEY"
    base_url, api_key = os.environ.get(url_variable, "").strip(), os.environ.get(key_variable, "")
    if not base_url:
        raise Refusal("channel.unset", variable=url_variable)
    if not is_web_address(base_url):
        raise Refusal("channel.bad_address", variable=url_variable)
    if not (api_key.isascii() and api_key.isprintable()) or " " in api_key:
        raise Refusal("channel.untidy_key", variable=key_variable)
    return Channel(base_url.rstrip("/"), api_key, url_variable, key_variable)
