from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.utils.text import slugify

from evalhub.common import audit_log
from evalhub.common.names import clean_name, first_free
from evalhub.core.config.merge import merge_file
from evalhub.core.config.overlay import keys_of
from evalhub.core.config.settings import Config, parse_config
from evalhub.core.config.suites import check_suite_name
from evalhub.core.messages import Message, UserError, message
from evalhub.models import Project, Suite
from evalhub.models.schedules import Schedule


@transaction.atomic
def create_project(name: str, time_zone: str = "") -> Project:
    name = clean_name(name, limit=100)
    if Project.objects.filter(name=name).exists():
        raise UserError("project.name_taken", name=name)
    stem = slugify(name, allow_unicode=True) or "project"
    return Project.objects.create(
        name=name,
        slug=first_free(stem, Project.objects.all(), "slug"),
        config=parse_config({"project": {"time_zone": time_zone}} if time_zone else {}),
    )


@transaction.atomic
def open_project(name: str, time_zone: str = "") -> Project:
    """The project that a command names, created on first use."""
    return Project.objects.filter(name=clean_name(name, limit=100)).first() or create_project(name, time_zone)


@transaction.atomic
def change_settings(project: Project, settings: Mapping[str, Any]) -> Config:
    # Read again under lock: two people may be saving different sections at once.
    old = Project.objects.select_for_update(no_key=True).get(pk=project.pk).config
    _store_settings(project, old, old.overlaid(settings))
    return project.config


@transaction.atomic
def push_settings(project: Project, file: Mapping[str, Any], *, force: bool = False) -> list[str]:
    """Returns the keys that were edited since the last push and that the file has not changed. Those edits stay."""
    stored = Project.objects.select_for_update(no_key=True).get(pk=project.pk)
    merged = merge_file(stored.config, stored.pushed, file)
    project.pushed = merged.pushed
    project.save(update_fields=["pushed"])
    _store_settings(project, stored.config, stored.config.overlaid(file) if force else merged.config)
    return [] if force else merged.kept


def _store_settings(project: Project, old: Config, new: Config) -> None:
    project.config = new
    project.save(update_fields=["config"])
    if after := old.changes_to(project.config):
        audit_log.record(
            project.pk, message("change.settings", keys=keys_of(after)), project.config.changes_to(old), after
        )
    if project.config.zone != old.zone:
        for schedule in Schedule.objects.filter(suite__project=project):
            schedule.save(update_fields=["next_at"])


def open_suite(project: Project, name: str = "") -> Suite:
    suite, _ = project.suites.get_or_create(name=clean_name(name or Suite.DEFAULT, limit=100))
    return suite


def suite_settings(project: Project, config: Config, suite: str, notes: list[Message] | None = None) -> Config:
    """What a suite is scored or gated with. A likely misspelling is refused, and other doubts go into ``notes``."""
    if not config.suites or not suite:  # live traffic has no suite
        return config.for_suite("")
    note = check_suite_name(suite, config.suites, set(project.suites.values_list("name", flat=True)))
    if own := config.suites.get(suite):
        note = message("config.suite_settings", suite=suite, keys=keys_of(own))
    if note and notes is not None:
        notes.append(note)
    return config.for_suite(suite)
