from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('evalhub', '0009_judge_checks'),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name='launch',
            name='one_launch_at_a_time',
        ),
        migrations.RemoveConstraint(
            model_name='livetrace',
            name='one_live_trace_per_id',
        ),
        migrations.RemoveIndex(
            model_name='trace',
            name='evalhub_tra_project_278b58_idx',
        ),
        migrations.RemoveIndex(
            model_name='trace',
            name='traces_with_text',
        ),
        migrations.RenameField(
            model_name='judgecall',
            old_name='question',
            new_name='cache_key',
        ),
        migrations.RenameField(
            model_name='launch',
            old_name='asking',
            new_name='is_running',
        ),
        migrations.RenameField(
            model_name='livetrace',
            old_name='outside_id',
            new_name='external_id',
        ),
        migrations.RenameField(
            model_name='reading',
            old_name='standing',
            new_name='trend_status',
        ),
        migrations.RenameField(
            model_name='result',
            old_name='conduct',
            new_name='behaviour_digest',
        ),
        migrations.RenameField(
            model_name='trace',
            old_name='blanked',
            new_name='erased',
        ),
        migrations.RenameField(
            model_name='trace',
            old_name='outside_id',
            new_name='external_id',
        ),
        migrations.RenameField("incident", "grounds", "cause_evidence"),
        migrations.RenameField("incident", "movements", "change_evidence"),
        migrations.RenameModel("Checkup", "HourlyCheck"),
        migrations.AlterField(
            "hourlycheck",
            "project",
            models.OneToOneField("evalhub.project", models.CASCADE, related_name="hourly_check"),
        ),
        migrations.AddIndex(
            model_name='trace',
            index=models.Index(fields=['project', 'external_id'], name='evalhub_tra_project_1998bb_idx'),
        ),
        migrations.AddIndex(
            model_name='trace',
            index=models.Index(condition=models.Q(('erased', False)), fields=['project', 'created_at'], name='traces_with_text'),
        ),
        migrations.AddConstraint(
            model_name='launch',
            constraint=models.UniqueConstraint(condition=models.Q(('is_running', True)), fields=('schedule',), name='one_launch_at_a_time'),
        ),
        migrations.AddConstraint(
            model_name='livetrace',
            constraint=models.UniqueConstraint(fields=('project', 'external_id'), name='one_live_trace_per_id'),
        ),
    ]
