"""The dimensions on which judges and reviewers give a level, and the score that levels add up to."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from statistics import fmean
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, PlainSerializer, PlainValidator, model_validator

from evalhub.core.messages import UserError
from evalhub.core.messages.catalogue.stock_rubric import STOCK_RUBRIC
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.scales import scale_of
from evalhub.core.records.scales.base import Scale
from evalhub.core.records.scales.checklist import Checklist
from evalhub.core.records.scales.yes_no import YES
from evalhub.core.records.trace import TraceRecord
from evalhub.core.values import Number, Value


def _setting_of(scale: Scale) -> Any:
    return list(scale.setting) if isinstance(scale.setting, tuple) else scale.setting


def _is_unset(value: Any) -> bool:
    return not value


ScaleSetting = Annotated[Scale, PlainValidator(scale_of), PlainSerializer(_setting_of)]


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
    category: str = Field("", exclude_if=_is_unset)  # other cases are not asked
    needs: Literal["retrieved"] | None = Field(None, exclude_if=_is_unset)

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

    @property
    def is_always_asked(self) -> bool:
        return not (self.category or self.needs or self.scale.depends_on_case)

    def applies_to(self, case: CaseRecord) -> bool:
        in_category = self.category.strip().casefold() in {"", case.category.strip().casefold()}
        return in_category and bool(self.scale.for_case(case).questions(self.name))

    def lacks_passages(self, trace: TraceRecord) -> bool:
        return self.needs == "retrieved" and not any(passage.text for passage in trace.retrieved or [])

    def keys_in(self, levels: Mapping[str, float]) -> list[str]:
        return self.scale.keys_in(levels, self.name)

    def value_in(self, levels: Mapping[str, float]) -> float | None:
        """From 0 to 1, or None if the dimension was not asked."""
        keys = self.keys_in(levels)
        return self.scale.value(fmean(levels[key] for key in keys)) if keys else None


class Question(NamedTuple):
    """What one level answers: a dimension, or one point of a checklist."""

    key: str  # in the levels of a result or a rating
    criterion: Criterion
    point: str = ""


class Dimension(Criterion):
    weight: Number = Field(1, ge=0)
    floor: Number = Field(0, ge=0, le=1)
    judge_notes: str = Field("", exclude_if=_is_unset)  # no reviewer reads them, so ratings outlive a change

    @model_validator(mode="before")
    @classmethod
    def with_the_scales_floor(cls, given: Any) -> Any:
        if isinstance(given, dict) and isinstance(given.get("scale"), str) and "floor" not in given:
            with suppress(ValueError):  # the field reports an unknown scale
                return given | {"floor": scale_of(given["scale"]).default_floor}
        return given

    @property
    def criterion(self) -> Criterion:
        return Criterion(**self.model_dump(include=set(Criterion.model_fields)))


def questions_about(case: CaseRecord, trace: TraceRecord, criteria: Iterable[Criterion]) -> list[Question]:
    """Those that apply to the case, and that the trace holds enough to answer."""
    return [
        Question(key, criterion, point)
        for criterion in criteria
        if criterion.applies_to(case) and not criterion.lacks_passages(trace)
        for key, point in criterion.scale.for_case(case).questions(criterion.name).items()
    ]


def questions_in(levels: Mapping[str, float], case: CaseRecord, criteria: Iterable[Criterion]) -> list[Question]:
    """Those that these levels answer. An erased case has lost the words of its points."""
    return [
        Question(key, criterion, criterion.scale.for_case(case).questions(criterion.name).get(key, ""))
        for criterion in criteria
        for key in criterion.keys_in(levels)
    ]


def lacking_passages(case: CaseRecord, trace: TraceRecord, criteria: Iterable[Criterion]) -> list[str]:
    """The dimensions that apply and cannot be answered. The others alone must not make a pass."""
    return [each.name for each in criteria if each.applies_to(case) and each.lacks_passages(trace)]


def can_be_graded(case: CaseRecord, trace: TraceRecord, criteria: Sequence[Criterion]) -> bool:
    return any(each.applies_to(case) for each in criteria) and not lacking_passages(case, trace, criteria)


def level_values(dimensions: list[Dimension], levels: Mapping[str, float]) -> dict[str, float]:
    """From 0 to 1, for the dimensions that have a level."""
    return {d.name: round(value, 6) for d, value in _values(dimensions, levels)}


def points_met(dimensions: list[Dimension], levels: Mapping[str, float]) -> list[bool]:
    """For each of the case's expected points: whether every judge, on every checklist, found it."""
    checklists = [[levels[key] for key in d.keys_in(levels)] for d in dimensions if isinstance(d.scale, Checklist)]
    return [min(given) == YES for given in zip(*filter(None, checklists), strict=True)]


def weighted_score(dimensions: list[Dimension], levels: Mapping[str, float]) -> float:
    """Over the dimensions that were asked. If none of those has a weight, they count equally."""
    parts = [(d.weight, value) for d, value in _values(dimensions, levels)]
    if not any(weight for weight, _ in parts):
        parts = [(1, value) for _, value in parts]
    return round(sum(weight * value for weight, value in parts) / sum(weight for weight, _ in parts), 6)


def under_floor(dimensions: list[Dimension], levels: Mapping[str, float]) -> list[Dimension]:
    return [d for d, value in _values(dimensions, levels) if round(value, 6) < d.floor]


def _values(dimensions: list[Dimension], levels: Mapping[str, float]) -> list[tuple[Dimension, float]]:
    return [(d, value) for d in dimensions if (value := d.value_in(levels)) is not None]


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


def stock_settings(name: str, scale: Any) -> dict[str, Any]:
    """What a dimension with a default one's name inherits. Its levels and weight belong to the scale of 1 to 5."""
    stock = next((d for d in DEFAULT_DIMENSIONS if d.name == name.strip().casefold()), None)
    return stock.model_dump(include=None if scale is None else {"description"}) if stock else {}
