"""Days in a project's time zone."""

from datetime import date, datetime, time, timedelta, tzinfo


def midnight(day: date, zone: tzinfo) -> datetime:
    return datetime.combine(day, time.min, zone)


def bounds(first: date, last: date, zone: tzinfo) -> tuple[datetime, datetime]:
    """The first and last moments of these days, for a ``__range`` filter."""
    return midnight(first, zone), datetime.combine(last, time.max, zone)


def monday_of(day: date) -> date:
    return day - timedelta(days=day.weekday())
