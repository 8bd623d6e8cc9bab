import pytest
from django.urls import reverse

from evalhub.alerts.raising import open_alerts, raise_alert
from evalhub.core.messages import message
from evalhub.models.alerts import Alert, Delivery
from tests.factories import client_for, url
from tests.receivers import SECRET, TOKEN, Receiver

ADDRESS = f"http://127.0.0.1:9/{TOKEN}"
FORM = {"name": "Team", "address": ADDRESS, "secret": SECRET, "kinds": ["drift"], "language": "en"}


def drift(project, text="The pass rate fell."):
    return raise_alert(
        project, Alert.Kind.DRIFT, text, message("alert.quoted", text=text), [message("alert.quoted", text=text)]
    )


@pytest.fixture
def destination(project, admin):
    client_for(admin).post(url("add_destination", project, "feishu"), FORM)
    return project.destinations.get()


def test_leads_read_and_only_admins_change(project, destination, reviewer, lead, outsider):
    alert = drift(project)
    for_leads = [("get", url("alerts", project)), ("get", url("destinations", project))]
    for_leads += [("post", url(name, project, alert.pk)) for name in ("dismiss_alert", "resend_alert")]
    for_admins = [("post", url(f"{verb}_destination", project, destination.pk)) for verb in ("edit", "test", "remove")]
    for_admins += [("post", url("add_destination", project, "slack"))]

    def statuses(user, requests):
        return {getattr(client_for(user), method)(path).status_code for method, path in requests}

    assert statuses(outsider, for_leads + for_admins) == {404}
    assert statuses(reviewer, for_leads + for_admins) == {403}
    assert statuses(lead, for_admins) == {403}
    assert statuses(lead, for_leads) == {200, 302}


def test_another_project_cannot_reach_them_by_id(project, destination, outsider):
    for name, pk in [("dismiss_alert", drift(project).pk), ("remove_destination", destination.pk)]:
        assert client_for(outsider).post(reverse(name, args=["elsewhere", pk])).status_code == 404


def test_no_page_shows_an_address_or_secret(project, destination, admin):
    drift(project)
    client = client_for(admin)
    pages = [
        client.get(path)
        for path in (
            url("alerts", project),
            url("destinations", project),
            url("edit_destination", project, destination.pk),
        )
    ]
    pages.append(client.post(url("edit_destination", project, destination.pk), {"name": "Team"}))
    for page in pages:
        assert "Team" in page.text
        assert TOKEN not in page.text
        assert SECRET not in page.text


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        (("", ""), (ADDRESS, SECRET)),
        (("", "new"), (ADDRESS, "new")),
        ((" http://bot:8080/x\n", ""), ("http://bot:8080/x", "")),
    ],
)
def test_an_empty_field_keeps_what_is_saved(project, typed, stored, destination, admin):
    client_for(admin).post(
        url("edit_destination", project, destination.pk), FORM | {"address": typed[0], "secret": typed[1]}
    )
    destination.refresh_from_db()
    assert (destination.address, destination.secret) == stored


@pytest.mark.parametrize(
    "address",
    ["", "bot.test/x", "ftp://bot.test", "https://", "https://a b/", "http://[x", "http://a:99999", "http://a/\0"],
)
def test_a_malformed_address_is_refused(address, project, admin):
    page = client_for(admin).post(url("add_destination", project, "slack"), FORM | {"address": address})
    assert "address" in page.context["form"].errors
    assert not project.destinations.exists()


def test_a_name_is_used_once(project, destination, admin):
    page = client_for(admin).post(url("add_destination", project, "slack"), FORM)
    assert "There is already a destination named Team." in page.text
    assert page.context["form"]["address"].value() == ADDRESS


def test_the_test_button_sends_a_link_to_where_the_admin_is(project, admin):
    client = client_for(admin)
    with Receiver() as receiver:
        form = FORM | {"address": receiver.address("dingtalk")}
        client.post(url("add_destination", project, "dingtalk"), form, headers={"Host": "localhost:8123"})
        page = client.post(url("test_destination", project, project.destinations.get().pk), follow=True)
        receiver.shutdown()
    assert "The test message was sent." in page.text
    assert "Set EVALHUB_PUBLIC_URL" in page.text
    assert receiver.shown[0].endswith(f"\nhttp://localhost:8123{url('alerts', project)}")


def test_a_failure_is_shown_and_can_be_sent_again(project, destination, lead):
    alert = drift(project, "<script>")
    Delivery.objects.update(state="failed", problem=message("delivery.gone", code=404))
    page = client_for(lead).get(url("alerts", project)).text
    assert all(words in page for words in ["&lt;script&gt;", "Not delivered", "(code 404)", "Send again"])
    client_for(lead).post(url("resend_alert", project, alert.pk))
    assert Delivery.objects.get().state == "waiting"


@pytest.mark.parametrize(("came_from", "stays"), [("/p/refunds/", True), ("//else.test/", False), ("/a\nb", False)])
def test_a_dismissed_alert_stays_quiet(came_from, stays, project, lead):
    response = client_for(lead).post(url("dismiss_alert", project, drift(project).pk), {"next": came_from})
    assert response.url == (came_from if stays else url("alerts", project))
    assert drift(project) is None
    assert not open_alerts(project)
    assert "Dismissed" in client_for(lead).get(url("alerts", project), {"show": "all"}).text
