from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("evalhub", "0009_judge_checks")]

    operations = [
        # Indexes and constraints do not follow a renamed field, so they are made again at the end.
        migrations.RemoveConstraint("launch", "one_launch_at_a_time"),
        migrations.RemoveConstraint("answer", "one_answer_per_trial"),
        migrations.RemoveConstraint("livetrace", "one_live_trace_per_id"),
        migrations.RemoveIndex("trace", "evalhub_tra_project_278b58_idx"),
        migrations.RemoveIndex("trace", "traces_with_text"),
        migrations.RenameModel("Checkup", "HourlyCheck"),
        migrations.RenameModel("Launch", "ScheduledRun"),
        migrations.RenameField("answer", "launch", "scheduled_run"),
        migrations.RenameField("incident", "grounds", "cause_evidence"),
        migrations.RenameField("incident", "movements", "change_evidence"),
        migrations.RenameField("judgecall", "question", "cache_key"),
        migrations.RenameField("livetrace", "outside_id", "external_id"),
        migrations.RenameField("reading", "standing", "trend_status"),
        migrations.RenameField("result", "conduct", "behaviour_digest"),
        migrations.RenameField("scheduledrun", "asking", "is_running"),
        migrations.RenameField("scheduledrun", "false_starts", "stalled_attempts"),
        migrations.RenameField("trace", "blanked", "erased"),
        migrations.RenameField("trace", "outside_id", "external_id"),
        migrations.AlterField(
            "hourlycheck",
            "project",
            models.OneToOneField("evalhub.project", models.CASCADE, related_name="hourly_check"),
        ),
        migrations.AlterField(
            "scheduledrun",
            "run",
            models.OneToOneField("evalhub.run", models.SET_NULL, null=True, related_name="scheduled_run"),
        ),
        migrations.AlterField(
            "scheduledrun",
            "schedule",
            models.ForeignKey("evalhub.schedule", models.CASCADE, related_name="scheduled_runs"),
        ),
        migrations.AddIndex(
            "trace", models.Index(fields=["project", "external_id"], name="evalhub_tra_project_1998bb_idx")
        ),
        migrations.AddIndex(
            "trace",
            models.Index(fields=["project", "created_at"], condition=models.Q(erased=False), name="traces_with_text"),
        ),
        migrations.AddConstraint(
            "scheduledrun",
            models.UniqueConstraint(
                fields=["schedule"], condition=models.Q(is_running=True), name="one_scheduled_run_at_a_time"
            ),
        ),
        migrations.AddConstraint(
            "answer", models.UniqueConstraint(fields=["scheduled_run", "version", "trial"], name="one_answer_per_trial")
        ),
        migrations.AddConstraint(
            "livetrace", models.UniqueConstraint(fields=["project", "external_id"], name="one_live_trace_per_id")
        ),
    ]
