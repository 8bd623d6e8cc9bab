"""Existing keys keep their right to erase, and existing drafts get their source, which is found by their question."""

import hmac

from django.db import migrations


def keep_erasure_rights(apps, schema_editor):
    apps.get_model("evalhub", "ApiKey").objects.filter(ingest_only=False).update(admin=True)


def fill_case_sources(apps, schema_editor):
    CaseSource = apps.get_model("evalhub", "CaseSource")
    for project in apps.get_model("evalhub", "Project").objects.all():
        versions = apps.get_model("evalhub", "CaseVersion").objects.filter(case__project=project, author=None)
        versions = versions.exclude(input="[erased]")
        found = {*from_feedback(apps, project, versions), *from_traces(apps, project, versions)}
        CaseSource.objects.bulk_create(
            [CaseSource(version_id=pk, user=pseudonym(project, user), trace_id=trace) for pk, user, trace in found],
            batch_size=500,
        )


def from_feedback(apps, project, versions):
    """The first complaint with a question is the one that made its draft."""
    unplaced = {}
    for pk, record in versions.filter(case__origin="feedback").values_list("pk", "record").iterator():
        unplaced.setdefault(said(record["input"], record.get("history", [])), []).append(pk)
    events = apps.get_model("feedback", "FeedbackEvent").objects.filter(project=project, blanked=False)
    for record in events.order_by("-flagged", "pk").values_list("record", flat=True).iterator():
        for pk in unplaced.pop(said(record.get("query"), record.get("history", [])), []):
            yield pk, record.get("user_id", ""), record.get("trace_id", "")


def from_traces(apps, project, versions):
    """Which trace it was is not recorded, so each earlier one with the same question counts."""
    asking = {}
    for version in versions.filter(case__origin="trace"):
        asking.setdefault(version.input, []).append(version)
    if not asking:
        return
    for trace in apps.get_model("evalhub", "Trace").objects.filter(project=project, blanked=False).iterator(200):
        turns = [entry["text"] for entry in trace.record.get("transcript", []) if entry.get("role") == "user"]
        for version in asking.get(turns[-1] if turns else trace.record.get("input"), []):
            if trace.created_at <= version.created_at:
                yield version.pk, trace.user_id, trace.outside_id


def said(question, history):
    return question, *(entry.get("text") or entry.get("name") for entry in history)


def pseudonym(project, user_id):
    return user_id and f"[user:{hmac.digest(project.masking_key.encode(), user_id.encode(), 'sha256')[:4].hex()}]"


class Migration(migrations.Migration):
    dependencies = [("evalhub", "0003_case_sources_and_key_makers"), ("feedback", "0001_initial")]

    operations = [
        migrations.RunPython(keep_erasure_rights, migrations.RunPython.noop),
        migrations.RunPython(fill_case_sources, migrations.RunPython.noop),
    ]
