import pytest

from evalhub.core.config.settings import Config, parse_config
from evalhub.core.config.thresholds import parse_relative, read_thresholds
from evalhub.core.messages import UserError

YAML = "# 发布门槛，低于此值不得上线\nthresholds:\n  pass_rate: 0.9\n  avg_tool_calls: baseline * 1.2\n"
TOML = '[project]\nname = "a"\n[thresholds]\npass_rate = 0.9\navg_tool_calls = "baseline * 1.2"\n'


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("baseline", 10),
        ("Baseline*1.2", 12),
        (" 1.2 * baseline ", 12),
        ("baseline - .5", 9.5),
        ("baseline * 2 + 1", 21),
    ],
)
def test_a_limit_may_follow_the_baseline(text, limit):
    assert parse_relative(text).of(10) == limit


@pytest.mark.parametrize(
    ("name", "limit"),
    [
        ("pass_rate", 85),
        ("pass_rate", "85%"),
        ("pass_rate", "baseline - 2"),
        ("pass_rate", True),
        ("pass_rate", ""),
        ("pass_rate", float("nan")),
        ("agent_errors", -1),
        ("agent_errors", [1]),
        ("avg_tokens", "inf"),
        ("avg_tokens", "baseline ** 2"),
        ("avg_tokens", "baseline * 1,2"),
        ("avg_tokens", "max(baseline, 1)"),
        ("newly_failing", "baseline"),
    ],
)
def test_a_malformed_or_impossible_limit_is_refused(name, limit):
    with pytest.raises(UserError, match=f"thresholds.{name}"):
        parse_config({"thresholds": {name: limit}})


@pytest.mark.parametrize(
    ("name", "data"),
    [
        *(("t.yaml", YAML.encode(encoding)) for encoding in ("utf-8", "utf-8-sig", "utf-16", "gb18030")),
        ("t.yml", YAML.replace("\n", "\r\n").encode()),
        ("t.json", b'{"thresholds": {"pass_rate": 0.9, "avg_tool_calls": "baseline * 1.2"}}'),
        ("evalhub.TOML", TOML.encode("utf-8-sig")),
    ],
)
def test_a_file_replaces_the_table_and_survives_storage(name, data):
    config = parse_config({"thresholds": {"agent_errors": 3}}).overlaid(read_thresholds(name, data))
    assert config.chosen() == {"thresholds": {"pass_rate": 0.9, "avg_tool_calls": "baseline * 1.2"}}
    assert parse_config(config.chosen()) == config


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "under the heading"),
        ("pass_rate: 0.9", "under the heading"),
        ("thresholds:\npass_rate: 0.9", "under the heading"),
        ("thresholds:\n  pass_rate: 0.9\nagent_errors: 1", "agent_errors is outside"),
        ("thresholds:\n  pass_rate: 0.9\n  pass_rate: 0.1", "t.yaml: pass_rate is set twice"),
        ("thresholds:\n  pass_rate:", "neither a number"),
        ("thresholds:\n  pass_rate: [1]", "Line 2"),
        ("thresholds:\n\tpass_rate: 1", "cannot be read"),
        ("thresholds:\n  passrate: 0.9", "Did you mean pass_rate"),
        pytest.param("[" * 1000, "cannot be read", id="deep"),
        pytest.param("#" * 100_001, "at most 100 kB", id="large"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(text, cause):
    with pytest.raises(UserError, match=cause):
        Config().overlaid(read_thresholds("t.yaml", text.encode()))
