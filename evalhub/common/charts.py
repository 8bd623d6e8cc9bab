"""The geometry of a chart, in percent of its plot, for one SVG template to draw."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

Unit = Literal["percent", "score", "number", "decimal"]  # the first two lie from 0 to 1
MOST_LABELS = 5


@dataclass(frozen=True)
class Point:
    value: float
    ci: tuple[float, float] | None = None


@dataclass(frozen=True)
class Slot:
    """One run or day. If it has no point, it is drawn as a gap and never as zero."""

    label: str
    readout: str  # shown on hover and focus; says the n
    point: Point | None
    second: Point | None = None  # drawn apart from the line, such as what people would have scored
    second_readout: str = ""
    mark: str = ""  # what changed here
    url: str = ""


@dataclass(frozen=True)
class Placed:
    y: float
    low: float
    high: float


@dataclass(frozen=True)
class Column:
    slot: Slot
    x: float
    left: float
    width: float
    point: Placed | None
    second: Placed | None
    labelled: bool
    alone: bool  # with no neighbour there is no band, so it draws its own interval


@dataclass(frozen=True)
class Chart:
    title: str
    ticks: list[tuple[float, str]]
    columns: list[Column]

    @property
    def stretches(self) -> list[list[tuple[float, Placed]]]:
        """The line breaks where a value is unknown."""
        groups = groupby(self.columns, lambda column: column.point is not None)
        return [[(c.x, c.point) for c in columns if c.point] for known, columns in groups if known]

    @property
    def line(self) -> str:
        return " ".join("M" + " ".join(f"{x},{point.y}" for x, point in stretch) for stretch in self.stretches)

    @property
    def band(self) -> str:
        outlines = (
            [*(f"{x},{p.high}" for x, p in stretch), *(f"{x},{p.low}" for x, p in reversed(stretch))]
            for stretch in self.stretches
        )
        return " ".join(f"M{' '.join(outline)}Z" for outline in outlines)


def chart(title: str, slots: Sequence[Slot], unit: Unit) -> Chart:
    points = [point for slot in slots for point in (slot.point, slot.second) if point]
    ticks = round_ticks([value for point in points for value in (point.value, *(point.ci or ()))], unit)

    def y(value: float) -> float:
        return round(100 * (ticks[-1] - value) / (ticks[-1] - ticks[0]), 2)

    def place(point: Point | None) -> Placed | None:
        if point is None:
            return None
        low, high = point.ci or (point.value, point.value)
        return Placed(y(point.value), y(low), y(high))

    width, every = 100 / max(len(slots), 1), math.ceil(len(slots) / MOST_LABELS)
    columns = [
        Column(
            slot,
            x=round((index + 0.5) * width, 2),
            left=round(index * width, 2),
            width=round(width, 2),
            point=place(slot.point),
            second=place(slot.second),
            labelled=index % every == every // 2,
            alone=sum(near.point is not None for near in slots[max(index - 1, 0) : index + 2]) == 1,
        )
        for index, slot in enumerate(slots)
    ]
    return Chart(title, [(y(tick), _spell(tick, unit)) for tick in ticks], columns)


def round_ticks(values: Sequence[float], unit: Unit) -> list[float]:
    low, high = min(values, default=0), max(values, default=1)
    if unit in ("number", "decimal"):
        low, high = min(low, 0), max(high, 0) or int(low >= 0)
    elif high - low < 0.2:  # a narrow axis would make noise look like a large fall
        low = min(max(0, (low + high) / 2 - 0.1), 0.8)
        high = low + 0.2
    magnitude = 10 ** math.floor(math.log10((high - low) / 4))
    step = next(size * magnitude for size in (1, 2, 5, 10) if round((high - low) / (size * magnitude), 6) <= 5)
    first, last = math.floor(round(low / step, 6)), math.ceil(round(high / step, 6))
    return [round(n * step, 10) for n in range(first, last + 1)]


def _spell(tick: float, unit: Unit) -> str:
    if unit in ("number", "decimal"):
        size, suffix = (1e6, "M") if tick >= 1e6 else (1e3, "k") if tick >= 1e4 else (1, "")
        return f"{tick / size:.10f}".rstrip("0").rstrip(".") + suffix
    return f"{tick:.0%}" if unit == "percent" else f"{tick:.2f}"
