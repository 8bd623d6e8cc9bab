import json
import re
import unicodedata

import django.db.models.deletion
from django.db import migrations, models

ESCAPES = re.compile(r"(?<!\\)(?:\\+u[0-9a-fA-F]{4})+")


def characters(escapes):
    units = bytes.fromhex(escapes[0].replace("\\", "").replace("u", ""))
    return units.decode("utf-16-be", errors="replace").replace("\x00", "\ufffd")


def line(value):
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return " ".join(unicodedata.normalize("NFKC", ESCAPES.sub(characters, text)).casefold().split())


def texts_in(history):
    """Whatever vendor's form the earlier turns have."""
    if isinstance(history, dict):
        history = [value for key, value in history.items() if key not in ("role", "type", "id", "tool_call_id")]
    if isinstance(history, list):
        return [text for value in history for text in texts_in(value)]
    return [history] if isinstance(history, str) else []


def search_earlier_turns(apps, schema_editor):
    traces = apps.get_model("evalhub", "LiveTrace").objects.filter(result__trace__blanked=False).order_by("pk")
    last = 0
    while batch := list(traces.filter(pk__gt=last).values_list("pk", "result__trace__record")[:100]):
        for last, record in batch:
            pieces = [record.get(key) for key in ("trace_id", "case_id", "user_id", "input", "error")]
            pieces += texts_in(record.get("metadata", {}).get("history"))
            for entry in record.get("transcript", []):
                pieces += [entry.get(key) for key in ("text", "name", "arguments", "result", "error")]
            traces.model.objects.filter(pk=last).update(search_text="\n".join(map(line, filter(None, pieces))))


def remember_erased_traces(apps, schema_editor):
    erased = apps.get_model("evalhub", "ErasedTrace")
    blanked = apps.get_model("evalhub", "LiveTrace").objects.filter(result__trace__blanked=True)
    rows = [erased(project_id=project, trace_id=name) for project, name in blanked.values_list("project", "outside_id")]
    erased.objects.bulk_create(rows, batch_size=1000)


class Migration(migrations.Migration):

    dependencies = [
        ('evalhub', '0007_cached_tokens'),
    ]

    operations = [
        migrations.CreateModel(
            name='ErasedTrace',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('trace_id', models.CharField(max_length=200)),
                ('project', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='erased_traces', to='evalhub.project')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('project', 'trace_id'), name='one_erased_trace_per_id')],
            },
        ),
        migrations.RunPython(remember_erased_traces, migrations.RunPython.noop),
        migrations.RunPython(search_earlier_turns, migrations.RunPython.noop),
    ]
