import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import evalhub.models.fields

ID = models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")
STATES = [("came_back", "Came back"), ("open", "Not fixed"), ("fixed", "Fixed")]
ROLES = [("primary", "Primary judge"), ("arbiter", "Arbiter"), ("audit", "Arbiter’s audit"), ("failure", "Check for a failure type")]


class Migration(migrations.Migration):
    dependencies = [("evalhub", "0016_fill_tags")]

    operations = [
        migrations.AddField("run", "failure_checks", evalhub.models.fields.ValueField(default=list), preserve_default=False),
        migrations.AlterField("judgecall", "role", models.CharField(choices=ROLES, max_length=8)),
        migrations.CreateModel(
            name="FailureType",
            fields=[
                ("id", ID.clone()),
                ("name", models.CharField(max_length=80, verbose_name="Name")),
                ("description", models.TextField(blank=True, verbose_name="Description")),
                ("state", models.CharField(choices=STATES, default="open", max_length=10)),
                ("fixed_at", models.DateTimeField(null=True)),
                ("rule_cause", models.TextField(blank=True)),
                ("is_checked", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("cases", models.ManyToManyField("evalhub.case", related_name="guarded_failures")),
                ("owner", models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, blank=True, null=True, related_name="+")),
                ("project", models.ForeignKey("evalhub.project", models.CASCADE, related_name="failure_types")),
                ("trial", models.ForeignKey("evalhub.run", models.SET_NULL, null=True, related_name="+")),
            ],
            options={"constraints": [models.UniqueConstraint(fields=("project", "name"), name="one_failure_type_per_name")]},
        ),
        migrations.CreateModel(
            name="FailureComment",
            fields=[
                ("id", ID.clone()),
                ("text", models.TextField()),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("author", models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")),
                ("failure_type", models.ForeignKey("evalhub.failuretype", models.CASCADE, related_name="comments")),
            ],
            options={"ordering": ["pk"]},
        ),
    ]
