"""Schemathesis sends what the OpenAPI document allows, and much that it does not."""

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error

from evalhub.api import api as ninja_api
from evalhub.projects.keys import create_key
from tests.factories import answers, scored_run


@pytest.mark.django_db(transaction=True)
def test_no_request_makes_a_server_error(project, live_server):
    run = scored_run(project, answers(5, 2))
    schema = schemathesis.openapi.from_dict(ninja_api.get_openapi_schema())
    headers = {"Authorization": f"Bearer {create_key(project, 'fuzzing', admin=True)}"}
    operations = [found.ok() for found in schema.get_all_operations()]
    assert len(operations) > 25

    for operation in operations:
        valid, invalid = (operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode)

        @settings(
            max_examples=12,
            derandomize=True,
            database=None,
            deadline=None,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(valid | invalid)
        def send(case):
            if "run_id" in (case.path_parameters or {}):
                case.path_parameters["run_id"] = run.pk
            case.call_and_validate(live_server.url, headers=headers, checks=[not_a_server_error])

        send()
