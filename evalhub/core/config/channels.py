"""Where models are reached. Only the environment or an admin defines a channel; settings may only choose one."""

import os
import re
from collections.abc import Callable, Mapping, MutableMapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from evalhub.core.http import is_web_address
from evalhub.core.messages import Message, UserError, message

DEFAULT_PREFIX = "OPENAI"
ACCOUNT_HEADERS = {"ORG_ID": "OpenAI-Organization", "PROJECT_ID": "OpenAI-Project"}  # by the end of the variable's name
SECRET_HEADER = re.compile("auth|key|token|secret", re.IGNORECASE)


@dataclass(frozen=True)
class Channel:
    base_url: str = field(repr=False)
    api_key: str = field(repr=False)
    url_variable: str | Message  # where each is set, for errors
    key_variable: str | Message
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    follows_redirects: bool = False

    @property
    def secrets(self) -> list[str]:
        """A short key is a placeholder, and could be any word."""
        tokens = [value.rpartition(" ")[2] for name, value in self.headers.items() if SECRET_HEADER.search(name)]
        return [secret for secret in [self.api_key, *tokens] if len(secret) >= 8]

    def redacted(self, text: str) -> str:
        """Some endpoints repeat the key in their error."""
        for secret in self.secrets:
            text = text.replace(secret, "[key]")
        return text

    def client_options(self, http_client: Callable[..., object]) -> dict[str, Any]:
        """For an ``openai`` client, which would otherwise send the default channel's headers to any address."""
        from openai import omit  # slow to load

        address, key = urlsplit(self.base_url), self.api_key or "none"  # the client requires a key
        # Azure shows a deployment's address with this ending.
        path = address.path.removesuffix("/chat/completions") if is_azure_deployment(self.base_url) else address.path
        inherited = dict.fromkeys([*ACCOUNT_HEADERS.values(), *_headers_of(DEFAULT_PREFIX)], omit)
        return {
            "base_url": address._replace(path=path, query="").geturl(),
            "api_key": key,
            "default_query": dict(parse_qsl(address.query)),
            "default_headers": inherited | {"authorization": f"Bearer {key}"} | self.headers,
            "http_client": http_client(follow_redirects=self.follows_redirects),
        }


def channel_named(name: str = "", env: Mapping[str, str] = os.environ, *, saved: Channel | None = None) -> Channel:
    """The project's ``saved`` channel takes the place of the default one, whole, and of no other."""
    if saved and not name:
        return saved
    prefix = f"EVALHUB_CHANNEL_{name.upper()}" if name else DEFAULT_PREFIX
    url_variable, key_variable = f"{prefix}_BASE_URL", f"{prefix}_API_KEY"
    base_url, api_key = env.get(url_variable, "").strip(), env.get(key_variable, "")
    if not base_url:
        raise UserError("channel.unset", variable=url_variable)
    if not is_web_address(base_url):
        raise UserError("channel.bad_address", variable=url_variable)
    if not is_tidy_key(api_key):
        raise UserError("channel.untidy_key", variable=key_variable)
    headers = _azure_key(base_url, api_key) | _headers_of(prefix, env)
    # A redirect to another host loses Authorization, but would take every other header along.
    return Channel(base_url.rstrip("/"), api_key, url_variable, key_variable, headers, follows_redirects=not headers)


def channel_at(base_url: str, api_key: str) -> Channel:
    """An address and key that an admin saved. It takes nothing from the environment."""
    places = message("channel.saved_address"), message("channel.saved_key")
    return Channel(base_url, api_key, *places, _azure_key(base_url, api_key))


def is_tidy_key(key: str) -> bool:
    return key.isascii() and key.isprintable() and " " not in key


def is_azure_deployment(base_url: str) -> bool:
    return "/openai/deployments/" in urlsplit(base_url).path


def forget_default_headers(env: MutableMapping[str, str] = os.environ) -> None:
    """For a process whose default channel is no longer the endpoint that its environment named."""
    for ending in [*ACCOUNT_HEADERS, "CUSTOM_HEADERS"]:
        env.pop(f"{DEFAULT_PREFIX}_{ending}", None)


def _azure_key(base_url: str, api_key: str) -> dict[str, str]:
    return {"api-key": api_key} if api_key and is_azure_deployment(base_url) else {}


def _headers_of(prefix: str, env: Mapping[str, str] = os.environ) -> dict[str, str]:
    """From the variables that the ``openai`` client reads, under any channel's prefix."""
    lines = [line.partition(":") for line in env.get(f"{prefix}_CUSTOM_HEADERS", "").split("\n")]
    custom = {name.strip().lower(): value.strip() for name, colon, value in lines if colon}
    # The client replaces these two only under its own spelling.
    account = {name: env.get(f"{prefix}_{ending}", "") for ending, name in ACCOUNT_HEADERS.items()}
    account = {name: custom.pop(name.lower(), value) for name, value in account.items()}
    return {name: value for name, value in account.items() if value} | custom
