"""The scales on which a dimension is rated. A new one is a module here, and a line in SCALES."""

from typing import Any

from evalhub.core.records.scales.base import Scale
from evalhub.core.records.scales.checklist import Checklist
from evalhub.core.records.scales.labels import Labels
from evalhub.core.records.scales.one_to_five import OneToFive
from evalhub.core.records.scales.yes_no import YesNo

SCALES: list[type[Scale]] = [
    OneToFive,
    YesNo,
    Checklist,
    Labels,
]


def scale_of(setting: Any) -> Scale:
    for kind in SCALES:
        if scale := kind.from_setting(setting):
            return scale
    raise ValueError(setting)
