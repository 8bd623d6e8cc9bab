"""Shorthand for what reviewers do."""

from evalhub.core.tables.rows import Upload
from reviews.assignment import claim
from reviews.importing import import_ratings
from reviews.models import ReviewItem
from reviews.ratings import rate
from tests.judge import DIMENSIONS

HEADER = f"case_id,reviewer,{','.join(DIMENSIONS)},note"


def levels(level, **others):
    return dict.fromkeys(DIMENSIONS, level) | others


def posted(level, **fields):
    return {f"level_{place}": level for place in range(len(DIMENSIONS))} | fields


def item_of(label, **filters):
    return ReviewItem.objects.get(label=label, **filters)


def take(project, user):
    return ReviewItem.objects.filter(pk=claim(project, user)).first()


def rate_next(project, user, level=4, **details):
    item = take(project, user)
    rate(item, user, levels(level), **details)
    item.refresh_from_db()
    return item


def row(case_id, reviewer, level, note=""):
    return ",".join([case_id, reviewer, *[str(level)] * len(DIMENSIONS), note])


def load(run, *rows, header=HEADER):
    return import_ratings(run, Upload("ratings.csv", "\n".join([header, *rows]).encode()))
