"""Agents that are reached over HTTP: a team's own endpoint, or a bare model."""

import json
import os
import re
import string
from collections.abc import Iterable, Mapping
from functools import partial
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any
from urllib.parse import quote

import httpx2

from evalhub.core.config.channels import Channel, channel_named
from evalhub.core.config.settings import AgentSettings, Models
from evalhub.core.http import is_web_address
from evalhub.core.messages import UserError, message
from evalhub.core.records.row_fields import columns_found
from evalhub.core.records.trace_rows import has_outcome
from evalhub.runner.spans import ReceivedSpans, SpanWaiter, with_spans
from evalhub.runner.trials import Caller
from evalhub.sdk.calls import MAX_REPLY_BYTES, MAX_REPLY_MB, BadReply, call_agent
from evalhub.sdk.clients import record
from evalhub.sdk.errors import describe
from evalhub.sdk.replies import Json
from evalhub.sdk.spans import new_test_id, traceparent
from evalhub.sdk.trace import Trace

UNLIMITED = httpx2.Limits(max_connections=None)  # the runner sets the concurrency
GRACE_SECONDS = 1  # so that the case times out before the socket does
_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+):[ \t]*([!-~][ -~]*)", re.ASCII)


def request_body(request: Json) -> Json:
    """What a URL is posted, and what a command reads."""
    return {name: request[name] for name in ("case_id", "trial", "query", "context", "history")}


def no_cookies() -> CookieJar:
    """One case's session must not reach the next."""
    return CookieJar(DefaultCookiePolicy(allowed_domains=[]))


def read_headers(lines: Iterable[str]) -> dict[str, str]:
    """From `Name: value`. An error never quotes a line, which holds a secret."""
    headers = {}
    for line in lines:
        if not (header := _HEADER.fullmatch(line.strip())):
            raise UserError("agent.bad_header")
        headers[header[1]] = header[2]
    return headers


def url_agent(
    url: str,
    settings: AgentSettings,
    *,
    run_name: str,
    headers: Mapping[str, str] | None = None,
    received_spans: ReceivedSpans | None = None,
) -> Caller:
    """The headers' values are treated as secrets, because an agent's error may quote them."""
    if not is_web_address(url):
        raise UserError("agent.bad_url")
    sent = {**(headers or {}), "X-EvalHub-Run": quote(run_name, safe=string.punctuation.replace("%", "")) or "-"}
    waiter = SpanWaiter(received_spans) if received_spans else None
    client = httpx2.Client(
        headers=sent, cookies=no_cookies(), timeout=settings.timeout + GRACE_SECONDS, limits=UNLIMITED
    )

    def agent(request: Json, trace: Trace) -> Any:
        for value in (headers or {}).values():
            trace.hide(value.removeprefix("Bearer "))
            trace.hide(value.rpartition(" ")[2])
        trace.trace_id = new_test_id()
        parent = {"traceparent": traceparent(trace.trace_id)}
        try:
            with client.stream("POST", url, json=request_body(request), headers=parent) as response:
                return _reply(response, trace)
        except httpx2.ConnectError as error:
            raise BadReply(message("agent.unreachable", cause=describe(error))) from None

    def call(request: Json) -> Json:
        outcome = call_agent(agent, request)
        reply = outcome.get("reply")
        if waiter and reply is not None and reply.keys().isdisjoint(["tool_calls", "messages"]):
            answer = next((reply[name] for name in ("final_answer", "answer", "output") if name in reply), "")
            spans = waiter.spans_of(outcome["recorded"], str(answer))
            outcome["recorded"] = with_spans(outcome["recorded"], spans, request["query"])
        return outcome

    return call


def _reply(response: httpx2.Response, trace: Trace) -> Any:
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise BadReply(message("agent.too_large", limit=MAX_REPLY_MB))
        if trace.stopped:
            return None
    text = body.decode(response.charset_encoding or "utf-8-sig", errors="replace")
    kind = response.headers.get("content-type", "")
    if not response.is_success:
        raise BadReply(
            message("agent.status", status=response.status_code, detail=" ".join(trace.redacted(text).split())[:300])
        )
    if "event-stream" in kind or text.lstrip().lower().startswith(("<!doctype html", "<html")):
        raise BadReply(message("agent.not_an_answer"))
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        if "json" in kind:
            raise BadReply(message("agent.malformed", cause=str(error))) from None
        return text
    # Simple servers often send JSON with a text content type, but a text answer can also be valid JSON.
    is_trace = isinstance(data, dict) and (not kind or data.keys() & {"final_answer", "tool_calls", "messages"})
    if "json" not in kind and not is_trace:
        return text
    if isinstance(data, dict) and not has_outcome(data):  # from a URL, such an object is usually an error report
        raise BadReply(message("agent.malformed", cause=message("trace.no_outcome", found=columns_found(data))))
    return data


def model_agent(name: str, settings: AgentSettings, models: Models, saved: Channel | None) -> Caller:
    """A model with no tools, called through the default channel."""
    if not name:
        raise UserError("agent.bad_spec", spec="model:")
    if not (saved or os.environ.get("OPENAI_BASE_URL", "").strip()):
        raise UserError("agent.no_channel", model=name)
    channel = channel_named(saved=saved)
    import openai

    options = channel.client_options(openai.DefaultHttpx2Client)
    client = record(openai.OpenAI(**options, timeout=settings.timeout + GRACE_SECONDS))

    def agent(request: Json, trace: Trace) -> Any:
        trace.model = name
        for secret in channel.secrets:
            trace.hide(secret)
        context = request["context"]
        if context and not isinstance(context, str):
            context = json.dumps(context, ensure_ascii=False)
        system = "\n\n".join(part for part in (settings.system_prompt, context) if part)
        messages: Any = [{"role": "system", "content": system}] if system else []
        messages += [*request["history"], {"role": "user", "content": request["query"]}]
        client.chat.completions.create(model=name, messages=messages, extra_body=models.parameters_of(name))
        if not (answer := trace.row().get("final_answer")):
            raise BadReply(message("agent.no_text"))
        return answer

    return partial(call_agent, agent)
