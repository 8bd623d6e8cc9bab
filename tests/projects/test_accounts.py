from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from evalhub.common.access import role_in
from evalhub.models import ApiKey, Invitation, Role, User
from evalhub.projects.members import invite, invite_owner
from tests.factories import PASSWORD, client_for, member


def join(token, name):
    return Client().post(f"/join/{token}/", {"username": name, "password1": PASSWORD, "password2": PASSWORD})


@pytest.mark.django_db
def test_the_first_start_makes_one_owner():
    stale, token = invite_owner(), invite_owner()
    assert join(stale, "late").status_code == 404
    join(token, "owner")
    assert User.objects.get().is_superuser
    assert invite_owner() is None


def test_an_invitation_works_once_and_gives_its_role(project, admin):
    page = client_for(admin).post("/p/refunds/settings/members/", {"role": Role.LEAD})
    token = page.context["link"].split("/")[-2]
    assert not Invitation.objects.filter(token_hash=token).exists()

    assert (join(token, "审核员").status_code, join(token, "second").status_code) == (302, 404)
    joined = User.objects.get(username="审核员")
    assert (role_in(project, joined), joined.is_superuser) == (Role.LEAD, False)


def test_an_invitation_expires(project):
    token = invite(project, Role.REVIEWER)
    Invitation.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert join(token, "late").status_code == 404


def test_an_account_joins_another_project_and_is_never_demoted(project, lead, outsider):
    for user in (lead, outsider):
        client_for(user).post(f"/join/{invite(project, Role.REVIEWER)}/")
    assert (role_in(project, lead), role_in(project, outsider)) == (Role.LEAD, Role.REVIEWER)


def test_only_the_owner_creates_projects(admin):
    form = {"name": "退款 agent", "time_zone": "Asia/Shanghai"}
    assert client_for(admin).post("/projects/", form).status_code == 403
    page = client_for(User.objects.create_superuser("owner")).post("/projects/", form, follow=True)
    assert page.context["project"].config.project.time_zone == "Asia/Shanghai"


def test_an_admin_changes_others_but_not_themselves(project, admin, lead):
    client = client_for(admin)
    for user in (admin, lead):
        client.post(f"/p/refunds/settings/members/{user.memberships.get().pk}/", {"remove": "", "confirmed": "yes"})
    assert (role_in(project, admin), role_in(project, lead)) == (Role.ADMIN, None)


def test_a_key_is_shown_once_and_can_be_revoked(admin):
    client = client_for(admin)
    token = client.post("/p/refunds/settings/keys/", {"name": "ci"}).context["token"]
    caller = Client(headers={"Authorization": f"Bearer {token}"})
    assert token not in client.get("/p/refunds/settings/keys/").text
    assert caller.get("/api/v1/runs").status_code == 200

    client.post(f"/p/refunds/settings/keys/{ApiKey.objects.get().pk}/revoke/", {"confirmed": "yes"})
    assert caller.get("/api/v1/runs").status_code == 401


@pytest.mark.parametrize(
    ("change", "keys_left"),
    [
        ({"remove": "", "confirmed": "yes", "revoke_keys": "on"}, 0),
        ({"remove": "", "confirmed": "yes"}, 1),
        ({"role": Role.LEAD}, 1),
    ],
)
def test_the_links_of_someone_who_is_no_longer_an_admin_stop_working(project, admin, lead, client, change, keys_left):
    leaving = member(project, "leaving", Role.ADMIN)
    theirs, mine, settings = client_for(leaving), client_for(admin), "/p/refunds/settings"
    invitation = theirs.post(f"{settings}/members/", {"role": Role.ADMIN}).context["link"]
    password = theirs.post(f"{settings}/members/{lead.memberships.get().pk}/", {"reset": ""}).context["link"]
    theirs.post(f"{settings}/keys/", {"name": "nightly"})
    assert (client.get(invitation).status_code, client.get(password).status_code) == (200, 302)
    assert "<td>leaving</td>" in mine.get(f"{settings}/keys/").text

    page = f"{settings}/members/{leaving.memberships.get().pk}/"
    assert "API keys that this member created: nightly" in mine.post(page, {"remove": ""}).text
    assert leaving.memberships.exists()
    mine.post(page, change)
    assert (client.get(invitation).status_code, client.get(password).context["validlink"]) == (404, False)
    assert project.keys.count() == keys_left
