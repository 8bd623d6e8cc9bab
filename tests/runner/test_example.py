import json
import tomllib
from datetime import UTC
from pathlib import Path

from evalhub.core.config.settings import parse_config
from evalhub.core.config.thresholds import read_thresholds
from evalhub.core.records.case_rows import parse_case
from evalhub.runner.agents import open_agent
from evalhub.runner.trials import run_agent

EXAMPLE = Path(__file__).parents[2] / "examples" / "refund-agent"


def test_the_switch_changes_the_calls_and_not_an_owners_answer(monkeypatch):
    monkeypatch.chdir(EXAMPLE)
    table = tomllib.loads(Path("evalhub.toml").read_text())
    lines = Path(table["evaluation"].pop("cases_path")).read_bytes().splitlines()
    del table["project"]
    config = parse_config(table | read_thresholds("thresholds.yaml", Path("thresholds.yaml").read_bytes()))
    cases = [parse_case(json.loads(line), UTC) for line in lines]

    def run():
        with open_agent("agent:answer", config.agent, run_name="r") as agent:
            rows = run_agent(agent, cases, trials=1, concurrency=4, settings=config.agent)
            return {row["case_id"]: row for row in rows}

    before = run()
    monkeypatch.setenv("REFUND_AGENT_REGRESSED", "1")
    after = run()["paid-zh"]

    for case in cases:
        called = {call["name"] for call in before[case.case_id]["tool_calls"]}
        assert case.expected_keywords[0] in before[case.case_id]["final_answer"]
        assert set(case.required_tools) <= called - set(case.forbidden_tools)
    assert after["final_answer"] == before["paid-zh"]["final_answer"]
    assert [(c["name"], c["arguments"]) for c in after["tool_calls"]] == [("queryRefundStatus", {"refundId": "A100"})]
