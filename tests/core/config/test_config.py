import pytest

from evalhub.core.config.settings import Config, parse_config
from evalhub.core.messages import UserError


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"evalution": {}}, "Did you mean evaluation?"),
        ({"evaluation": {"min_scor": 1}}, "Did you mean min_score?"),
        ({"dimensions": {"tone": {"wieght": 1}}}, "Did you mean weight?"),
        ({"rules": [{"type": "auth"}]}, "Did you mean auth_check?"),
        ({"rules": [{"type": "auth_check", "tool": "a", "gaurds": ["b"]}]}, "Did you mean guards?"),
        ({"thresholds": {"passrate": 1}}, "Did you mean pass_rate?"),
        ({"channel": {"base_url": "http://127.0.0.1"}}, "A server does not accept it"),
        ({"channel": {"api_key_env": "SECRET"}}, "A server does not accept it"),
        ({"tools": {"schemas": "tools.json"}}, "tools.schemas"),
        ({"project": {"time_zone": "Mars/Olympus"}}, "not a time zone"),
        ({"evaluation": {"min_score": 70}}, "evaluation.min_score"),
        ({"evaluation": {"min_score": True}}, "evaluation.min_score"),
        ({"dimensions": {"tone": True}}, "dimensions.tone.weight"),
        ({"rules": [{"type": "limits", "max_tool_calls": False}]}, "rules[1].max_tool_calls"),
        ({"dimensions": {"tone": 0}}, "weight above 0"),
        ({"dimensions": {"wrong_step": 1}}, "cannot be the name of a dimension"),
        ({"dimensions": {"note": 1}}, "cannot be the name of a dimension"),
        ({"dimensions": {"tone": {"anchors": {"6": "Beyond"}}}}, "dimensions.tone.anchors"),
        ({"models": {"arbiter_judge": "b"}}, "needs a primary judge"),
        ({"models": "gpt"}, "models"),
    ],
)
def test_a_bad_setting_is_refused_by_name(settings, words):
    with pytest.raises(UserError) as error:
        parse_config(settings)
    assert words in str(error.value)


def test_a_named_default_dimension_keeps_its_anchors_and_floor():
    safety, tone = parse_config({"dimensions": {"safety": 2, "tone": 1}}).dimensions
    assert (safety.weight, safety.floor, safety.anchors) == (2, 0.5, Config().dimensions[-1].anchors)
    assert [level.number for level in tone.levels if level.anchor] == [1, 2, 3, 4, 5]


def test_an_overlay_merges_keys_but_replaces_the_rubric():
    stored = parse_config({"evaluation": {"min_score": 0.8, "concurrency": 2}, "dimensions": {"a": 1, "b": 1}})
    used = stored.overlaid({"evaluation": {"min_score": 0.6, "audit_rate": 0}, "dimensions": {"c": 1}})

    assert (used.evaluation.min_score, used.evaluation.concurrency) == (0.6, 2)
    assert [dimension.name for dimension in used.dimensions] == ["c"]
    assert stored.overridden_in(used) == ["evaluation.min_score", "dimensions"]
    assert stored.overlaid(stored.changes_to(used)).model_dump() == used.model_dump()


def test_a_default_dimension_keeps_its_floor_in_any_letter_case():
    [safety] = parse_config({"dimensions": {"Safety": 1}}).dimensions
    assert (safety.name, safety.floor, len(safety.anchors)) == ("Safety", 0.5, 5)


@pytest.mark.parametrize(
    ("project", "region"),
    [({}, ""), ({"time_zone": "PRC"}, "CN"), ({"time_zone": "Asia/Kolkata"}, "IN"), ({"region": "tw"}, "TW")],
)
def test_the_region_is_the_time_zones_country_unless_stated(project, region):
    assert parse_config({"project": project}).region == region


def test_an_unknown_region_is_refused():
    with pytest.raises(UserError, match="CHINA is not a country code"):
        parse_config({"project": {"region": "China"}})
