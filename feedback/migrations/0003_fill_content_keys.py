"""Lets what 0.1.0 stored be recognised when it comes again. The functions are copies, as they were in 0.2.0."""

import hashlib
import json
import re
import unicodedata
from datetime import UTC, datetime, time
from zoneinfo import ZoneInfo

from django.db import migrations

BATCH = 500
CLOCK = re.compile(r"([上下]午)? ?([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.(\d+))?)? ?([ap]m)?")


def digest(data):
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:32]


def folded(text):
    return unicodedata.normalize("NFKC", text).casefold()


def content_key(record):
    token = r"\[[a-z][a-z_]{0,29}:[0-9a-f]{8}\]"
    text = re.sub(token, lambda found: "@" if found[0].startswith("[email:") else "0", folded(record.get("query", "")))
    text = " ".join(word for word in text.split() if "@" not in word)
    letters = re.sub(r"[\W\d_]+", "", re.sub(r"[!-~]+", lambda run: "" if re.search(r"\d", run[0]) else run[0], text))
    when = record.get("timestamp") and datetime.fromisoformat(record["timestamp"]).astimezone(UTC).isoformat()
    return digest([when or "", record.get("trace_id", "").lower() or letters])


def question_key(question, history):
    def plain(text):
        text = " ".join(folded(text).translate({0x3001: ",", 0x3002: ".", 0x301C: "~", 0x200B: None, 0xFEFF: None}).split())
        tight = r"[,.;:!?~()\u2e80-\u9fff]"
        return re.sub(rf"(?<={tight}) | (?={tight})", "", text).rstrip(",.;:!?~")

    said = [entry["text"] if "text" in entry else entry["name"] for entry in history]
    return digest([plain(text) for text in [*said, question]])


def batches(rows):
    last = 0
    while batch := list(rows.filter(pk__gt=last).order_by("pk")[:BATCH]):
        yield batch
        last = batch[-1].pk


def time_of_day(text):
    if not (clock := CLOCK.fullmatch(folded(text).strip())):
        return None
    before, hour, minute, second, fraction, after = clock.groups("")
    if half := before or after:
        hour = int(hour) % 12 + (12 if half in ("下午", "pm") else 0)
    return time(int(hour), int(minute), int(second or 0), int(fraction.ljust(6, "0")[:6]))


def add_time_of_day(event, zone):
    """0.1.0 read a date column alone, and kept the time beside it as metadata."""
    record = event.record
    if not record.get("timestamp") or record.get("actions"):
        return
    day = datetime.fromisoformat(record["timestamp"]).astimezone(zone)
    names = {"time", "时间"}
    if date_column := event.source.mapping.get("columns", {}).get("timestamp"):
        names.add(folded(date_column).replace("date", "time").replace("日期", "时间"))
    for name, value in record.get("metadata", {}).items():
        if day.time() == time.min and folded(name) in names and (clock := time_of_day(str(value))):
            event.occurred_at = datetime.combine(day, clock, zone).astimezone(UTC)
            record["timestamp"] = event.occurred_at.isoformat()


def use_id_of_tool(event, events):
    """0.1.0 did not read the id of a row from Dify, and kept it as metadata."""
    metadata = event.record.get("metadata", {})
    stated = metadata.get("feedback_id")
    if "feedback_rating_raw" in metadata and isinstance(stated, str) and len(stated) <= 200:
        if not events.filter(outside_id=stated).exists():
            events.filter(pk=event.pk).update(outside_id=stated)
            event.outside_id = event.record["id"] = stated


def fill_events(apps, schema_editor):
    imports = apps.get_model("feedback", "FeedbackImport").objects
    imports.exclude(status="preview").update(has_revisions=False)
    FeedbackEvent = apps.get_model("feedback", "FeedbackEvent")
    for project, config in apps.get_model("evalhub", "Project").objects.values_list("pk", "config"):
        zone = ZoneInfo(config.get("project", {}).get("time_zone", "UTC"))
        events = FeedbackEvent.objects.filter(project=project)
        for batch in batches(events.prefetch_related("source")):
            for event in batch:
                add_time_of_day(event, zone)
                use_id_of_tool(event, events)
                event.content_key = content_key(event.record)
            # As an upsert, because bulk_update builds a CASE for every cell.
            changed = ["content_key", "record", "occurred_at"]
            FeedbackEvent.objects.bulk_create(batch, update_conflicts=True, unique_fields=["id"], update_fields=changed)


def rekey_questions(apps, schema_editor):
    """Or a question that was rejected would come back as a new draft."""
    versions = apps.get_model("evalhub", "CaseVersion").objects
    for batch in batches(versions.exclude(input="[erased]").only("record", "question_key")):
        for version in batch:
            if (key := question_key(version.record["input"], version.record.get("history", []))) != version.question_key:
                versions.filter(pk=version.pk).update(question_key=key)


class Migration(migrations.Migration):
    dependencies = [("feedback", "0002_revisions_and_content_keys")]

    operations = [
        migrations.RunPython(fill_events, migrations.RunPython.noop),
        migrations.RunPython(rekey_questions, migrations.RunPython.noop),
    ]
