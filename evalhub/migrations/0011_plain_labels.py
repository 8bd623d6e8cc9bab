"""Only labels change, so no SQL runs."""

from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('evalhub', '0010_rename_columns'),
    ]

    operations = [
        migrations.AlterField(
            model_name='agent',
            name='header_value',
            field=models.CharField(blank=True, max_length=4000, verbose_name='header value'),
        ),
        migrations.AlterField(
            model_name='scheduledrun',
            name='trigger',
            field=models.CharField(choices=[('clock', 'On schedule'), ('button', 'Started manually'), ('new_model', 'The model changed')], max_length=10),
        ),
        migrations.AlterField(
            model_name='process',
            name='role',
            field=models.CharField(choices=[('server', 'Web, worker and scheduler'), ('web', 'Web'), ('worker', 'Worker'), ('beat', 'Scheduler')], max_length=10),
        ),
        migrations.AlterField(
            model_name='schedule',
            name='every',
            field=models.CharField(choices=[('day', 'Daily'), ('week', 'Weekly'), ('never', 'Only when started manually')], default='day', max_length=5, verbose_name='how often'),
        ),
    ]
