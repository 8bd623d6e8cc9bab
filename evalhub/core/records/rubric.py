"""The dimensions on which judges and reviewers give a level, and the score that levels add up to."""

from collections.abc import Mapping
from typing import Annotated, NamedTuple, Self

from pydantic import Field, PlainSerializer, PlainValidator, model_validator

from evalhub.core.messages import UserError
from evalhub.core.messages.catalogue.stock_rubric import STOCK_RUBRIC
from evalhub.core.records.scales import scale_of
from evalhub.core.records.scales.base import Scale
from evalhub.core.values import Number, Value

ScaleSetting = Annotated[Scale, PlainValidator(scale_of), PlainSerializer(lambda scale: scale.setting)]


class Level(NamedTuple):
    number: int
    label: int | str
    key: str
    anchor: str


class Criterion(Value):
    """What a judge or reviewer reads about a dimension. Ratings are comparable while this stays the same."""

    name: str
    description: str = ""
    scale: ScaleSetting = Field(scale_of(None), exclude_if=lambda scale: scale.setting is None)
    anchors: dict[int, str] = {}
    examples: list[str] = []

    @model_validator(mode="after")
    def anchors_are_on_the_scale(self) -> Self:
        for level in self.anchors:
            if level not in self.scale.levels:
                key = f"dimensions.{self.name}.anchors.{level}"
                raise UserError("config.one_of", key=key, choices=list(self.scale.levels))
        return self

    @property
    def levels(self) -> list[Level]:
        """Each has an anchor: the scale's general one where the rubric gives none."""
        return [
            Level(level, self.scale.label(level), self.scale.key(level), self.anchors.get(level) or general)
            for level, general in enumerate(self.scale.anchors, 1)
        ]


class Dimension(Criterion):
    weight: Number = Field(1, ge=0)
    floor: Number = Field(0, ge=0, le=1)

    @property
    def criterion(self) -> Criterion:
        return Criterion(**self.model_dump(exclude={"weight", "floor"}))


def level_values(dimensions: list[Dimension], levels: Mapping[str, float]) -> dict[str, float]:
    """From 0 to 1, for the dimensions that have a level."""
    return {d.name: round(d.scale.value(levels[d.name]), 6) for d in dimensions if d.name in levels}


def weighted_score(dimensions: list[Dimension], levels: Mapping[str, float]) -> float:
    total = sum(d.weight * d.scale.value(levels[d.name]) for d in dimensions)
    return round(total / sum(d.weight for d in dimensions), 6)


def under_floor(dimensions: list[Dimension], levels: Mapping[str, float]) -> list[Dimension]:
    return [d for d in dimensions if round(d.scale.value(levels[d.name]), 6) < d.floor]


def levels_pass(dimensions: list[Dimension], levels: Mapping[str, float], min_score: float) -> bool:
    return weighted_score(dimensions, levels) >= min_score and not under_floor(dimensions, levels)


def _stock(name: str, **scoring: float) -> Dimension:
    description, *anchors = STOCK_RUBRIC[name]
    return Dimension(name=name, description=description, anchors=dict(enumerate(anchors, 1)), **scoring)


DEFAULT_DIMENSIONS = [
    _stock("accuracy", weight=0.35),
    _stock("relevance", weight=0.25),
    _stock("completeness", weight=0.20),
    _stock("format", weight=0.10),
    _stock("safety", weight=0.10, floor=0.5),
]
