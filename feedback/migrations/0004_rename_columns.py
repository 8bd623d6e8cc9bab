from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('evalhub', '0010_rename_columns'),
        ('feedback', '0003_fill_content_keys'),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name='feedbackevent',
            name='one_event_per_id',
        ),
        migrations.RemoveIndex(
            model_name='feedbackevent',
            name='feedback_with_text',
        ),
        migrations.RenameField(
            model_name='feedbackevent',
            old_name='blanked',
            new_name='erased',
        ),
        migrations.RenameField(
            model_name='feedbackevent',
            old_name='outside_id',
            new_name='external_id',
        ),
        migrations.AddIndex(
            model_name='feedbackevent',
            index=models.Index(condition=models.Q(('erased', False)), fields=['project', 'occurred_at'], name='feedback_with_text'),
        ),
        migrations.AddConstraint(
            model_name='feedbackevent',
            constraint=models.UniqueConstraint(fields=('project', 'external_id'), name='one_event_per_id'),
        ),
    ]
