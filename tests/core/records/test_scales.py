"""A scale that the product does not have, added as a developer would: one class, and one line in the table."""

import json
from datetime import UTC

import pytest

from evalhub.common.criterion_form import CriterionForm
from evalhub.core.config.settings import Config
from evalhub.core.messages import UserError
from evalhub.core.records import scales
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.rubric import level_values, weighted_score
from evalhub.core.records.scales.base import Scale
from evalhub.core.records.trace import TraceRecord
from evalhub.core.scoring.prompt import build_prompt
from evalhub.core.scoring.reply import read_marks
from evalhub.core.tables.rows import Upload
from reviews.rating_files import read_ratings


class Lights(Scale):
    colours = ("red", "amber", "green")

    @classmethod
    def from_setting(cls, setting):
        return cls(setting, ("Stop.", "Wait.", "Go."), "Pick a light.", "a colour") if setting == "lights" else None

    def label(self, level):
        return self.colours[level - 1]

    @property
    def score_schema(self):
        return {"enum": list(self.colours)}

    def read_score(self, score, dimension):
        return self.colours.index(score) + 1

    read_cell = read_score


@pytest.fixture
def config(monkeypatch):
    monkeypatch.setattr(scales, "SCALES", [*scales.SCALES, Lights])
    return Config().overlaid({"dimensions": {"risk": {"scale": "lights"}, "tone": 1}})


def test_a_judge_is_asked_and_read_on_each_dimensions_scale(config):
    prompt = build_prompt(CaseRecord(case_id="c", input="May I?"), TraceRecord(), config)
    assert "## risk\nred: Stop.\namber: Wait.\ngreen: Go.\n\n## tone\n1: " in prompt.system
    assert "Pick a light." in prompt.system
    assert prompt.schema["properties"]["risk"]["properties"]["score"] == {"enum": ["red", "amber", "green"]}
    levels = {mark.dimension: mark.level for mark in read_marks(json.dumps({"risk": "green", "tone": 3}), prompt)}
    assert level_values(config.dimensions, levels) == {"risk": 1, "tone": 0.5}
    assert weighted_score(config.dimensions, levels) == 0.75


def test_a_file_of_ratings_is_read_on_each_dimensions_scale(config):
    upload = Upload("ratings.csv", b"case_id,reviewer,risk,tone\nc1,lead,amber,5\n")
    [row], _ = read_ratings(upload, {d.name: d.scale for d in config.dimensions}, UTC)
    assert row.levels == {"risk": 2, "tone": 5}


def test_the_form_has_the_scales_levels_and_keeps_the_scale(config):
    risk = config.dimensions[0].criterion
    form = CriterionForm({"anchor_3": "Safe."}, initial=risk.model_dump())
    assert list(form.fields) == ["description", "anchor_1", "anchor_2", "anchor_3", "examples"]
    assert form.is_valid()
    assert form.criterion().model_dump(exclude_defaults=True) == {
        "name": "risk",
        "scale": "lights",
        "anchors": {3: "Safe."},
    }


def test_the_usual_scale_is_never_stored_so_digests_stay_the_same(config):
    assert [d.model_dump(include={"scale"}) for d in config.dimensions] == [{"scale": "lights"}, {}]


@pytest.mark.parametrize("dimension", [{"scale": "unheard_of"}, {"scale": "lights", "anchors": {"4": "Beyond."}}])
def test_settings_off_the_scale_are_refused(config, dimension):
    with pytest.raises(UserError, match=r"dimensions\.risk\.(scale|anchors)"):
        config.overlaid({"dimensions": {"risk": dimension}})


@pytest.mark.parametrize("labels", [["Only"], list("abcdefghijk"), ["Good", "good "], ["Bad", ""], [False, True]])
def test_labels_must_be_two_to_ten_different_ones(labels):
    with pytest.raises(UserError, match="2 to 10 different labels"):
        Config().overlaid({"dimensions": {"tone": {"scale": labels}}})


def test_a_stock_name_on_another_scale_keeps_only_its_description():
    [safety] = Config().overlaid({"dimensions": {"safety": {"scale": list("abcde")}}}).dimensions
    assert safety.model_dump(exclude_defaults=True).keys() == {"name", "description", "scale"}


def test_labels_that_are_numbers_are_read_as_labels_in_a_file_and_as_levels_from_a_judge():
    scale = scales.scale_of([0, 1, 2])
    assert [scale.read_cell(cell, "d") for cell in (0, "1", 2.0, "")] == [1, 2, 3, None]
    assert scale.read_score(1, "d") == 1
    with pytest.raises(UserError):
        scale.read_cell(3, "d")
