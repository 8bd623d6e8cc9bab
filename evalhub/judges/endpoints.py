"""The endpoint that an admin saved for a project, and whether the project's judges have answered."""

import os
from collections.abc import Iterator
from contextlib import suppress

from evalhub.common.conflicts import version_of
from evalhub.core.config.channels import Channel, channel_at, channel_named
from evalhub.core.config.settings import Config
from evalhub.core.messages import UserError
from evalhub.core.scoring.reply import Attempt
from evalhub.judges.one_call import try_judge
from evalhub.models import JudgeCall, Project
from evalhub.models.judges import JudgeEndpoint

TEST_TIMEOUT = 30  # seconds that a page may be kept waiting for each judge


def endpoint_of(project: Project) -> JudgeEndpoint | None:
    return JudgeEndpoint.objects.filter(project=project).first()


def saved_channel(project: Project, *, local: bool = False) -> Channel | None:
    """For ``channel_named``. A command with no server is ``local``, and keeps its own endpoint if it has one."""
    if local and os.environ.get("OPENAI_BASE_URL", "").strip():
        return None
    endpoint = endpoint_of(project)
    return channel_at(endpoint.base_url, endpoint.api_key) if endpoint else None


def try_judges(project: Project, config: Config) -> Iterator[tuple[str, Attempt]]:
    """Asks the primary judge and the arbiter one small question each, and remembers which of them answered."""
    saved, models = saved_channel(project), config.models
    config = config.overlaid({"channel": {"timeout": min(config.channel.timeout, TEST_TIMEOUT)}})
    for model, channel in ((models.primary_judge, ""), (models.arbiter_judge, models.arbiter_channel)):
        if model:
            attempt = try_judge(model, channel, config, saved)
            with suppress(UserError):  # there is no such channel, as the attempt says
                fingerprint = _fingerprint(model, channel_named(channel, saved=saved))
                if attempt.error:
                    project.tested_judges.filter(fingerprint=fingerprint).delete()
                else:
                    project.tested_judges.get_or_create(fingerprint=fingerprint)
            yield model, attempt


def has_answered(project: Project, model: str) -> bool:
    """Whether this primary judge has given a verdict through today's endpoint, in a test or in a run."""
    endpoint = endpoint_of(project)
    try:
        channel = channel_at(endpoint.base_url, endpoint.api_key) if endpoint else channel_named()
    except UserError:
        return False
    calls = JudgeCall.objects.filter(result__run__project=project, result__run__local=False, model=model, reused=False)
    calls = calls.filter(
        role=JudgeCall.Role.PRIMARY, created_at__gt=endpoint.changed_at if endpoint else project.created_at
    )
    tests = project.tested_judges.filter(fingerprint=_fingerprint(model, channel))
    return tests.exists() or calls.exclude(cache_key="").exists()


def _fingerprint(model: str, channel: Channel) -> str:
    return version_of([model, channel.base_url, channel.api_key])
