from datetime import timedelta

import pytest
from django.utils import timezone

from evalhub.alerts.delivery import deliver_due
from evalhub.alerts.raising import raise_alert
from evalhub.core.messages import message
from evalhub.models.alerts import Alert
from tests.receivers import SECRET, Receiver


@pytest.fixture
def receiver():
    with Receiver() as server:
        yield server
        server.shutdown()


@pytest.fixture
def destination(project, receiver):
    def add(service="slack", **changes):
        fields = {"name": service, "secret": SECRET, "kinds": Alert.Kind.values, "site_url": "http://evalhub.test"}
        fields |= {"project": project, "service": service, **changes}
        address = fields.pop("address", None) or receiver.address(service)
        return project.destinations.model.objects.create(address=address, **fields)

    return add


@pytest.fixture
def alert(project):
    def add(text="The pass rate fell.", evidence=("It was 90% (n = 50).",), kind=Alert.Kind.DRIFT):
        lines = [message("alert.quoted", text=line) for line in evidence]
        return raise_alert(project, kind, text, message("alert.quoted", text=text), lines, "/p/refunds/runs/7/")

    return add


@pytest.fixture
def wait(monkeypatch):
    """Moves the clock on."""

    def move(**span):
        later = timezone.now() + timedelta(**span)
        monkeypatch.setattr(timezone, "now", lambda: later)

    return move


@pytest.fixture
def tick(wait):
    def deliver(seconds=5):
        wait(seconds=seconds)
        deliver_due()

    return deliver
