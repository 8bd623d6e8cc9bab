"""The scales on which a dimension is rated. A new one is a module here, and a line in SCALES."""

from typing import Any

from evalhub.core.records.scales.base import Scale
from evalhub.core.records.scales.one_to_five import OneToFive

SCALES: list[type[Scale]] = [
    OneToFive,
]


def scale_of(setting: Any) -> Scale:
    for kind in SCALES:
        if scale := kind.from_setting(setting):
            return scale
    raise ValueError(setting)
