"""Opening the agent that `--agent` names. Every kind becomes a `Caller`, which calls the agent for one turn."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from evalhub.core.config.channels import Channel
from evalhub.core.config.settings import AgentSettings, Models
from evalhub.core.messages import UserError
from evalhub.runner.command import CommandAgent
from evalhub.runner.process import AgentProcess
from evalhub.runner.remote import model_agent, url_agent
from evalhub.runner.spans import ReceivedSpans
from evalhub.runner.trials import Caller


@contextmanager
def open_agent(
    spec: str,
    settings: AgentSettings,
    *,
    run_name: str,
    models: Models | None = None,
    saved: Channel | None = None,
    folder: Path | None = None,
    env: Mapping[str, str] | None = None,
    python: str = "",
    headers: Mapping[str, str] | None = None,
    received_spans: ReceivedSpans | None = None,
) -> Iterator[Caller]:
    """`folder`, `env` and `python` are for an agent's process. `headers` and `received_spans` are for a URL."""
    spec = spec.strip()
    is_url = "://" in spec and not spec.startswith("command:")
    if headers and not is_url:
        raise UserError("agent.header_needs_url")
    if is_url:
        yield url_agent(spec, settings, run_name=run_name, headers=headers, received_spans=received_spans)
    elif spec.startswith("command:"):
        with closing(CommandAgent(spec.removeprefix("command:"), settings, folder, env)) as command:
            yield command
    elif spec.startswith("model:"):
        yield model_agent(spec.removeprefix("model:").strip(), settings, models or Models(), saved)
    else:
        with closing(AgentProcess(spec, folder, env, python)) as agent:
            agent.start()
            yield agent
