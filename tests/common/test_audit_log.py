from tests.factories import client_for


def test_the_log_says_who_changed_what(project, api, admin, lead):
    cases = {"cases": [{"case_id": "a", "input": "?"}]}
    for _ in range(2):  # the second time, nothing changes
        api.patch("/api/v1/config", {"thresholds": {"pass_rate": 0.5}}, content_type="application/json")
        api.post("/api/v1/cases", cases, content_type="application/json")
    client_for(lead).post(f"{project.cases.get().get_absolute_url()}status/", {"retire": ""})
    client_for(admin).post(f"/p/refunds/settings/members/{lead.memberships.get().pk}/", {"role": 1})

    log = list(project.changes.order_by("pk"))
    assert [f"{change.actor}: {change}" for change in log] == [
        "The server’s machine: Created the key tests",
        "Key tests: Changed thresholds",
        "Key tests: Added or edited cases (1): a",
        "lead: Set cases to retired (1): a",
        "admin: lead has the role reviewer",
    ]
    assert [side["thresholds"]["pass_rate"] for side in (log[1].before, log[1].after)] == [None, 0.5]
