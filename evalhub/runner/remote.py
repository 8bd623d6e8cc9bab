"""Agents that are reached over HTTP: a team's own endpoint, or a bare model."""

import json
import os
import string
from collections.abc import Mapping
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any
from urllib.parse import quote

import httpx2

from evalhub.core.config.channels import SECRET_HEADER, channel_named
from evalhub.core.config.settings import AgentSettings, Models
from evalhub.core.http import is_web_address
from evalhub.core.messages import UserError, message
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.row_fields import columns_found
from evalhub.core.records.trace_rows import has_outcome
from evalhub.runner.rows import MAX_REPLY_BYTES, MAX_REPLY_MB, BadReply, Caller, history
from evalhub.sdk.clients import record
from evalhub.sdk.errors import describe
from evalhub.sdk.trace import Trace

UNLIMITED = httpx2.Limits(max_connections=None)  # the runner sets the concurrency
GRACE_SECONDS = 1  # the runner's clock, not the socket's, says when a case has timed out


def url_agent(url: str, settings: AgentSettings, *, run_name: str, headers: Mapping[str, str] | None = None) -> Caller:
    if not is_web_address(url):
        raise UserError("agent.bad_url")
    sent = {**(headers or {}), "X-EvalHub-Run": quote(run_name, safe=string.punctuation.replace("%", "")) or "-"}
    no_cookies = CookieJar(DefaultCookiePolicy(allowed_domains=[]))  # one case's session must not reach the next
    client = httpx2.Client(headers=sent, cookies=no_cookies, timeout=settings.timeout + GRACE_SECONDS, limits=UNLIMITED)

    def agent(case: CaseRecord, trace: Trace) -> Any:
        for name, value in (headers or {}).items():
            if SECRET_HEADER.search(name):
                trace.hide(value.removeprefix("Bearer "))
        body = {"case_id": case.case_id, "trial": trace.trial, "query": case.input, "context": case.context}
        try:
            with client.stream("POST", url, json=body | {"history": history(case)}) as response:
                return _reply(response, trace)
        except httpx2.ConnectError as error:
            raise BadReply("agent.unreachable", cause=describe(error)) from None

    return agent


def _reply(response: httpx2.Response, trace: Trace) -> Any:
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise BadReply("agent.too_large", limit=MAX_REPLY_MB)
        if trace.stopped:
            return None
    text = body.decode(response.charset_encoding or "utf-8-sig", errors="replace")
    kind = response.headers.get("content-type", "")
    if not response.is_success:
        raise BadReply("sdk.status", status=response.status_code, detail=" ".join(trace.redacted(text).split())[:300])
    if "event-stream" in kind or text.lstrip().lower().startswith(("<!doctype html", "<html")):
        raise BadReply("agent.not_an_answer")
    try:
        data = json.loads(text)
    except (ValueError, RecursionError) as error:
        if "json" in kind:
            raise BadReply("agent.malformed", cause=str(error)) from None
        return text
    # A plain server often labels its JSON as text, and a text answer may itself be JSON.
    is_trace = isinstance(data, dict) and (not kind or data.keys() & {"final_answer", "tool_calls", "messages"})
    if "json" not in kind and not is_trace:
        return text
    if isinstance(data, dict) and not has_outcome(data):  # unlike a function's dict, it is more often an error page
        raise BadReply("agent.malformed", cause=message("trace.no_outcome", found=columns_found(data)))
    return data


def model_agent(name: str, settings: AgentSettings, models: Models) -> Caller:
    """A bare model, behind the default channel."""
    if not name:
        raise UserError("agent.bad_spec", spec="model:")
    if not os.environ.get("OPENAI_BASE_URL", "").strip():
        raise UserError("agent.no_channel", model=name)
    channel = channel_named()
    import openai

    options = channel.client_options(openai.DefaultHttpx2Client)
    client = record(openai.OpenAI(**options, timeout=settings.timeout + GRACE_SECONDS))

    def agent(case: CaseRecord, trace: Trace) -> Any:
        trace.model = name
        for secret in channel.secrets:
            trace.hide(secret)
        context = case.context if isinstance(case.context, str) else json.dumps(case.context, ensure_ascii=False)
        system = "\n\n".join(part for part in (settings.system_prompt, context if case.context else "") if part)
        messages: Any = [{"role": "system", "content": system}] if system else []
        messages += [*history(case), {"role": "user", "content": case.input}]
        client.chat.completions.create(model=name, messages=messages, extra_body=models.parameters_of(name))
        if not (answer := trace.row().get("final_answer")):
            raise BadReply("agent.no_text")
        return answer

    return agent
