from django.db import migrations

import evalhub.models.fields


class Migration(migrations.Migration):
    dependencies = [("evalhub", "0012_any_alert_channel")]

    operations = [
        migrations.AddField(model, name, evalhub.models.fields.ValueField(default=dict), preserve_default=False)
        for model, name in [("run", "scorers"), ("result", "scorer_outputs"), ("result", "scores"), ("reading", "scores")]
    ]
