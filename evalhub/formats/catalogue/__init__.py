"""Every reason, difference and refusal in English, by code. Codes are stored, so they outlive their wording."""

from evalhub.formats.catalogue import (
    alerts,
    cli,
    comparing,
    core,
    feedback,
    files,
    judging,
    live,
    monitoring,
    operations,
    reviews,
    rules,
    sdk,
    upkeep,
)

PARTS = [
    alerts,
    cli,
    comparing,
    core,
    feedback,
    files,
    judging,
    live,
    monitoring,
    operations,
    reviews,
    rules,
    sdk,
    upkeep,
]
CATALOGUE: dict[str, str] = {code: text for part in PARTS for code, text in part.TEXTS.items()}
