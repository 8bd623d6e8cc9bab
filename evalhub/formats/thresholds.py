"""The gate's ``[thresholds]``."""

from evalhub.formats.base import Value

Limit = float | str | None


class Thresholds(Value):
    total_score: Limit = None
    pass_rate: Limit = None
