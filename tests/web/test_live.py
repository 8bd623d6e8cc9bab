import pytest
from django.urls import reverse

from evalhub.live.intake import receive_traces
from evalhub.projects.projects import change_settings
from evalhub.runs.runs import rescore
from tests.factories import client_for, scored
from tests.spans import body, span
from tests.traffic import NEEDS_ORDER, row

pytestmark = pytest.mark.database_engine


@pytest.fixture
def url(project):
    return reverse("traces", args=[project.slug])


@pytest.fixture
def traffic(project):
    change_settings(project, NEEDS_ORDER | {"project": {"time_zone": "Asia/Shanghai"}})
    rows = [
        row("old", started_at="2026-04-01T09:00:00Z"),
        row("zh", input="我的退款到哪了？电话13800138000", started_at="2026-05-03T16:30:00Z"),
        row("bad", input="<script>Über</script> 100%", tool_calls=["refund"]),
        row("blind", tool_calls=None, metadata={"history": [{"role": "user", "content": "My blue\nkettle 坏了"}]}),
    ]
    receive_traces(project, rows)
    for run in project.runs.all():
        scored(run)


def test_the_empty_page_prints_the_settings_and_what_was_turned_away(url, lead, api, settings):
    settings.PUBLIC_URL = "https://evals.example"
    api.post("/v1/traces", body(span(2), span(3, trace_id="00")), content_type="application/json")
    page = client_for(lead).get(url).text
    assert "EVALHUB_URL=https://evals.example\n" in page
    assert "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=https://evals.example/v1/traces\n" in page
    assert "A trace id must have 16 bytes" in page
    assert "1 span is waiting" in page


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({}, ["zh", "blind", "bad"]),
        ({"q": "退款"}, ["zh"]),
        ({"q": "üBER refund"}, ["bad"]),
        ({"q": "%"}, ["bad"]),
        ({"q": "138 0013 8000"}, ["zh"]),
        ({"q": "order"}, ["zh"]),
        ({"q": "kettle blue"}, ["blind"]),
        ({"q": '"Blue  kettle" my'}, ["blind"]),
        ({"q": "“kettle 坏了”"}, ["blind"]),
        ({"q": '"kettle blue"'}, []),
        ({"q": '"kettle'}, ["blind"]),
        ({"q": '"138 0013 8000"'}, ["zh"]),
        ({"since": "2026-05-04"}, ["zh"]),
        ({"until": "2026-04-01"}, ["old"]),
        ({"since": "2026-05-03", "until": "2026-04-01"}, ["blind", "bad", "old"]),
        ({"show": "failed"}, ["bad"]),
        ({"show": "incomplete"}, ["blind"]),
    ],
)
@pytest.mark.usefixtures("traffic")
def test_the_address_holds_the_search(url, lead, query, expected):
    assert [trace.external_id for trace in client_for(lead).get(url, query).context["page"]] == expected


@pytest.mark.parametrize("query", [{"q": "\x00"}, {"since": "0001-01-01"}, {"until": "9999-12-31"}, {"show": "x"}])
@pytest.mark.usefixtures("traffic")
def test_a_bad_search_is_explained(url, lead, query):
    assert client_for(lead).get(url, query).context["form"].errors


@pytest.mark.usefixtures("traffic")
def test_the_rate_has_its_n_and_ignores_the_chosen_verdict(url, lead):
    page = client_for(lead).get(url, {"show": "failed"}).text
    assert "1 of 2 scored traces passed (50%)." in page
    assert "Not counted: 1 unscored, 0 waiting." in page
    assert "<script>Über" not in page


@pytest.mark.usefixtures("traffic")
def test_a_live_run_and_its_rescoring_list_each_traces_id_and_question(project, lead):
    live = project.live_traces.get(external_id="zh").result.run
    for run in (live, scored(rescore(live, live.config))):
        page = client_for(lead).get(run.get_absolute_url()).text
        assert ">zh</a>" in page
        assert "我的退款到哪了？" in page
        assert "13800138000" not in page


@pytest.mark.usefixtures("traffic")
def test_one_key_makes_the_selected_trace_a_draft_case(url, project, lead, page_for):
    page = page_for(lead, url)
    page.wait_for_load_state()
    page.keyboard.type("/jc")
    assert page.get_by_role("searchbox").input_value() == "jc"
    page.get_by_role("heading", name="Traces").click()
    with page.expect_navigation():
        page.keyboard.type("jjkc")
    case = project.cases.get()
    assert (case.status, case.record.input[:8]) == ("draft", "我的退款到哪了？")
