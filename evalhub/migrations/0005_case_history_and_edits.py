import django.utils.timezone
from django.db import migrations, models

import evalhub.models.fields


class Migration(migrations.Migration):
    dependencies = [("evalhub", "0004_fill_case_sources")]

    operations = [
        *(
            migrations.AddField(model, name, evalhub.models.fields.ValueField(default=dict), preserve_default=False)
            for model, name in [("case", "replaced"), ("project", "pushed"), ("run", "case_notes")]
        ),
        migrations.CreateModel(
            name="CaseChange",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("actor", evalhub.models.fields.ValueField()),
                ("from_file", models.BooleanField(default=False)),
                ("summary", evalhub.models.fields.ValueField(null=True)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("case", models.ForeignKey("evalhub.case", models.CASCADE, related_name="changes")),
                *(
                    (name, models.ForeignKey("evalhub.caseversion", models.CASCADE, null=True, related_name="+"))
                    for name in ["version", "previous"]
                ),
            ],
        ),
    ]
