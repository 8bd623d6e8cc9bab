"""Opening the agent that `--agent` names."""

from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from evalhub.core.config.settings import AgentSettings, Models
from evalhub.runner.process import AgentProcess
from evalhub.runner.remote import model_agent, url_agent
from evalhub.runner.trials import Caller


@contextmanager
def open_agent(
    spec: str,
    settings: AgentSettings,
    *,
    run_name: str,
    models: Models | None = None,
    folder: Path | None = None,
    env: Mapping[str, str] | None = None,
) -> Iterator[Caller]:
    """`folder` and `env` are the working folder and the environment of a Python agent's process."""
    spec = spec.strip()
    if "://" in spec:
        yield url_agent(spec, settings, run_name=run_name)
    elif spec.startswith("model:"):
        yield model_agent(spec.removeprefix("model:").strip(), settings, models or Models())
    else:
        with closing(AgentProcess(spec, folder, env)) as agent:
            agent.start()
            yield agent
