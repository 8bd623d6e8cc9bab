"""The checks of ``evalhub doctor``. A judge's errors have the same words as when they pause a run."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace

from django.core.exceptions import ImproperlyConfigured
from django.db import Error, connection
from kombu.connection import Connection

from evalhub.cli.config_file import ConfigFile
from evalhub.cli.local import local_project
from evalhub.core.config.channels import Channel
from evalhub.core.config.settings import Config


@dataclass(frozen=True)
class Checked:
    name: str
    ok: bool
    text: str


def examine(file: ConfigFile) -> Iterator[Checked]:
    yield _broker(os.environ.get("REDIS_URL", ""))
    try:
        project = local_project(file)
    except (Error, ImproperlyConfigured, OSError, ValueError) as error:
        stored, saved = Config(), None
        yield Checked("database", False, f"Check EVALHUB_HOME and DATABASE_URL. {error}")
    else:
        from evalhub.judges.endpoints import saved_channel  # needs the store to be open

        stored, saved = project.config, saved_channel(project, local=True)
        yield Checked("database", True, f"{connection.display_name}, {connection.settings_dict['NAME']}")
    config = stored.overlaid(file.settings)
    yield from _judges(config, saved)
    for suite in config.suites:
        if (own := config.for_suite(suite)).models != config.models:
            yield from (replace(check, name=f"{check.name} of the suite {suite}") for check in _judges(own, saved))


def _broker(url: str) -> Checked:
    if not url:
        return Checked("broker", True, "No broker is needed, because the worker runs in this process.")
    try:
        with Connection(url, connect_timeout=5) as broker:
            broker.ensure_connection(max_retries=0)
    except Exception as error:  # kombu has no common class for a bad address and a dead server
        return Checked(
            "broker", False, f"Redis does not answer ({type(error).__name__}). Start it, or check REDIS_URL."
        )
    return Checked("broker", True, "Redis answers.")


def _judges(config: Config, saved: Channel | None) -> Iterator[Checked]:
    from evalhub.judges.one_call import try_judge

    models = config.models
    if not models.primary_judge:
        yield Checked("judges", True, "No judge is set, so only rules score. To add one, set models.primary_judge.")
    for name, model, channel in [
        ("primary judge", models.primary_judge, ""),
        ("arbiter", models.arbiter_judge, models.arbiter_channel),
    ]:
        if model:
            attempt = try_judge(model, channel, config, saved)
            answered = f"{attempt.served_model or model} gave a verdict in {(attempt.latency_ms or 0) / 1000:.1f} s."
            if attempt.dropped:
                answered += f" The endpoint rejects {' and '.join(attempt.dropped)}, so requests are sent without it."
            yield Checked(name, attempt.error is None, str(attempt.error or answered))
