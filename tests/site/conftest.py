from contextlib import ExitStack, contextmanager
from functools import cache

import pytest

from tests.judge import Judge
from tests.site.deployments import KEY, Embedded, Team
from tests.site.workload import Turnstile


@pytest.fixture(scope="package")
def deployment(tmp_path_factory):
    """Call it with a mode. Each is started once, because that takes seconds."""
    with ExitStack() as stack:

        @cache
        def started(mode):
            judge = stack.enter_context(Judge())
            stack.callback(judge.shutdown)
            return stack.enter_context(mode(tmp_path_factory.mktemp("site"), judge, quick=True))

        yield started


@contextmanager
def _used(site):
    site.mend()
    site.judge.reply = Turnstile()  # what it holds at the end stays held, or that run would call the next test's judge
    yield site
    site.sql("UPDATE evalhub_run SET status = 'cancelled', lease_token = NULL WHERE status = 'running'")
    log = "".join(site.log)
    site.log.clear()
    print(*(line for line in log.splitlines() if "INFO evalhub.requests" not in line), sep="\n")  # shown on failure
    assert KEY not in log
    assert site.api.headers["Authorization"].removeprefix("Bearer ") not in log


@pytest.fixture(params=[Embedded, Team])
def site(request, deployment):
    with _used(deployment(request.param)) as site:
        yield site


@pytest.fixture
def team(deployment):
    with _used(deployment(Team)) as site:
        yield site
