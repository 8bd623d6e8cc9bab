import pytest
from django.urls import reverse

from evalhub.models import Project, Role
from tests.factories import client_for, member
from tests.maintenance.stores import PERSON, SECRET, places_of

PAGE = reverse("data_settings", args=["refunds"])


@pytest.mark.parametrize(("who", "status"), [("lead", 403), ("outsider", 404)])
def test_only_an_admin_may_destroy(project, request, who, status):
    client = client_for(request.getfixturevalue(who))
    assert client.post(PAGE, {"action": "deletion", "name": "refunds"}).status_code == status
    assert Project.objects.filter(name="refunds").exists()


@pytest.mark.parametrize("days", ["0", "-1", "soon", "1e30"])
def test_a_period_is_a_number_of_days(project, admin, days):
    page = client_for(admin).post(PAGE, {"action": "retention", "days": days, "confirmed": "yes"})
    assert page.context["retention"].errors
    assert Project.objects.get().retention_days is None


def test_an_admin_sets_a_period_erases_a_person_and_deletes_the_project(store, page_for):
    page = page_for(member(store, "admin", Role.ADMIN), PAGE)
    page.get_by_label("Days to keep text").fill("1000")
    page.get_by_role("button", name="Save").click()
    assert Project.objects.get().retention_days is None
    page.get_by_role("button", name="Set the retention period").click()
    page.get_by_text("Text is erased after 1000 days").wait_for()

    page.get_by_label("user_id").fill(PERSON)
    page.get_by_role("button", name="Find this user’s data").click()
    page.get_by_text("will no longer be run after their text is erased: 007").wait_for()
    assert places_of(SECRET)
    page.get_by_role("button", name="Erase").click()
    page.get_by_text("The scores are kept").wait_for()
    assert not places_of(SECRET)

    for name, answer in [("refund", "name exactly"), ("refunds", "was deleted")]:
        page.get_by_label("Type the project’s name").fill(name)
        page.get_by_role("button", name="Delete the project").click()
        page.get_by_text(answer).wait_for()
    assert not Project.objects.exists()
