from django.db import migrations, models

import evalhub.models.fields


def fill_sessions(apps, schema_editor):
    """Earlier releases kept a session's id in the trace's metadata."""
    LiveTrace = apps.get_model("evalhub", "LiveTrace")
    stating = LiveTrace.objects.filter(result__trace__record__regex='"session_id":("[^"]|[0-9])')
    found = []
    for pk, record in stating.values_list("pk", "result__trace__record").iterator(100):
        stated = record.get("session_id") or record.get("metadata", {}).get("session_id")
        if type(stated) in (str, int):
            found.append(LiveTrace(pk=pk, session_id=str(stated)[:200]))
    LiveTrace.objects.bulk_update(found, ["session_id"], batch_size=500)


class Migration(migrations.Migration):
    dependencies = [("evalhub", "0013_named_scores")]

    operations = [
        migrations.AddField("run", "has_fixture", models.BooleanField(default=False)),
        migrations.AddField("run", "user_calls", evalhub.models.fields.ValueField(default=dict), preserve_default=False),
        migrations.AddField("livetrace", "session_id", models.CharField(blank=True, max_length=200)),
        migrations.AddIndex(
            "livetrace", models.Index(fields=["project", "session_id", "started_at"], name="traces_of_a_session")
        ),
        migrations.RunPython(fill_sessions, migrations.RunPython.noop),
    ]
