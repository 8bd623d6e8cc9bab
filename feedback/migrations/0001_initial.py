import django.db.models.deletion
import django.utils.timezone
import evalhub.models.fields
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('evalhub', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Source',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100)),
                ('mapping', evalhub.models.fields.ValueField()),
                ('daily', models.BooleanField(default=True)),
                ('folder', models.TextField(blank=True)),
                ('folder_problem', evalhub.models.fields.ValueField(null=True)),
                ('looked_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='feedback_sources', to='evalhub.project')),
            ],
            options={
                'ordering': ['name'],
                'constraints': [models.UniqueConstraint(fields=('project', 'name'), name='one_source_per_name')],
            },
        ),
        migrations.CreateModel(
            name='FeedbackImport',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('lease_token', models.UUIDField(null=True)),
                ('lease_until', models.DateTimeField(default=django.utils.timezone.now)),
                ('file_name', models.TextField()),
                ('stored_as', models.CharField(max_length=32)),
                ('fingerprint', models.CharField(max_length=64)),
                ('config', evalhub.models.fields.ValueField()),
                ('status', models.CharField(choices=[('preview', 'Not started'), ('running', 'Running'), ('finished', 'Finished'), ('failed', 'Failed')], db_index=True, max_length=10)),
                ('problem', evalhub.models.fields.ValueField(null=True)),
                ('notes', evalhub.models.fields.ValueField()),
                ('attempts', models.PositiveSmallIntegerField(default=0)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('total', models.PositiveIntegerField(null=True)),
                ('done', models.PositiveIntegerField(default=0)),
                ('new', models.PositiveIntegerField(default=0)),
                ('duplicates', models.PositiveIntegerField(default=0)),
                ('rejected', models.PositiveIntegerField(default=0)),
                ('ignored', models.PositiveIntegerField(default=0)),
                ('flagged', models.PositiveIntegerField(default=0)),
                ('cases_created', models.PositiveIntegerField(default=0)),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='feedback_imports', to='evalhub.project')),
                ('source', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='imports', to='feedback.source')),
            ],
            options={
                'indexes': [models.Index(fields=['project', 'created_at'], name='feedback_fe_project_e70816_idx')],
            },
        ),
        migrations.CreateModel(
            name='RejectedRow',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('file', models.TextField()),
                ('line', models.PositiveIntegerField()),
                ('reason', evalhub.models.fields.ValueField()),
                ('values', evalhub.models.fields.ValueField()),
                ('feedback_import', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='rejected_rows', to='feedback.feedbackimport')),
            ],
            options={
                'ordering': ['pk'],
            },
        ),
        migrations.CreateModel(
            name='FeedbackEvent',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('outside_id', models.CharField(max_length=200)),
                ('record', evalhub.models.fields.ValueField()),
                ('awaited_trace', models.CharField(blank=True, max_length=200)),
                ('occurred_at', models.DateTimeField()),
                ('retries', models.BooleanField(null=True)),
                ('short_dwell', models.BooleanField(null=True)),
                ('unfinished', models.BooleanField(null=True)),
                ('bad_rating', models.BooleanField(null=True)),
                ('flagged', models.BooleanField(default=False)),
                ('blanked', models.BooleanField(default=False)),
                ('case', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='feedback_events', to='evalhub.case')),
                ('project', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='feedback_events', to='evalhub.project')),
                ('source', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='events', to='feedback.source')),
            ],
            options={
                'indexes': [models.Index(fields=['project', 'occurred_at', 'retries', 'short_dwell', 'unfinished', 'bad_rating'], name='feedback_trend'), models.Index(condition=models.Q(('blanked', False)), fields=['project', 'occurred_at'], name='feedback_with_text'), models.Index(fields=['source', 'occurred_at'], name='feedback_days'), models.Index(fields=['case', 'flagged', 'occurred_at'], name='feedback_complaints'), models.Index(condition=models.Q(('awaited_trace', ''), _negated=True), fields=['project', 'awaited_trace'], name='feedback_awaits')],
                'constraints': [models.UniqueConstraint(fields=('project', 'outside_id'), name='one_event_per_id')],
            },
        ),
        migrations.CreateModel(
            name='Topic',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('words', evalhub.models.fields.ValueField()),
                ('typical', evalhub.models.fields.ValueField()),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('covered_by', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='evalhub.case')),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='feedback_topics', to='evalhub.project')),
            ],
        ),
        migrations.CreateModel(
            name='Draft',
            fields=[
                ('case', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='draft', serialize=False, to='evalhub.case')),
                ('complaints', models.PositiveIntegerField(default=0)),
                ('last_heard_at', models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ('grouped', models.BooleanField(db_index=True, default=False)),
                ('accepted_at', models.DateTimeField(null=True)),
                ('merged_into', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='merged_drafts', to='evalhub.case')),
                ('topic', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='drafts', to='feedback.topic')),
            ],
        ),
        migrations.CreateModel(
            name='WatchedFile',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.TextField()),
                ('stamp', models.CharField(max_length=50)),
                ('unchanged_since', models.DateTimeField()),
                ('taken', models.BooleanField(default=False)),
                ('source', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='files', to='feedback.source')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('source', 'name'), name='one_watched_file_per_name')],
            },
        ),
    ]
