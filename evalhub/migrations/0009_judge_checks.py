from django.db import migrations, models

from evalhub.models.fields import ValueField

CAUSES = ["agent", "judge", "both", "case_mix", "unclear", "live"]
OUTCOMES = ["unchanged", "doubtful", "changed", "restored", "unchecked"]


def one_of(values: list[str]) -> "models.CharField[str, str]":
    choices = [(value, value.replace("_", " ").title()) for value in values]
    return models.CharField(blank=True, choices=choices, db_index=True, max_length=10)


class Migration(migrations.Migration):
    dependencies = [("evalhub", "0008_erased_traces_and_search_text")]

    operations = [
        migrations.AddField("incident", "judge_shifts", ValueField(default=dict), preserve_default=False),
        migrations.AlterField("incident", "cause", one_of(CAUSES)),
        migrations.AlterField(
            "incident", "found_in", models.ForeignKey("evalhub.run", models.CASCADE, related_name="incidents")
        ),
        migrations.CreateModel(
            name="JudgeCheck",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("outcome", one_of(OUTCOMES)),
                ("evidence", ValueField()),
                ("decided_at", models.DateTimeField(null=True)),
                ("replies_expire_at", models.DateTimeField(db_index=True, null=True)),
                ("run", models.ForeignKey("evalhub.run", models.CASCADE, related_name="judge_checks")),
                ("source", models.ForeignKey("evalhub.run", models.SET_NULL, null=True, related_name="+")),
                *(
                    (name, models.OneToOneField("evalhub.run", models.SET_NULL, null=True, related_name=f"{name}_of"))
                    for name in ["spot_check", "full_watch"]
                ),
            ],
        ),
    ]
