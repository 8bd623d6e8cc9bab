import django.db.models.deletion
import django.utils.timezone
import evalhub.models.fields
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('evalhub', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='ReviewBatch',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('seed', models.PositiveBigIntegerField()),
                ('frame', evalhub.models.fields.ValueField()),
                ('automatic', models.BooleanField(default=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('closed_at', models.DateTimeField(null=True)),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='review_batches', to='evalhub.project')),
                ('reviewers', models.ManyToManyField(related_name='+', to=settings.AUTH_USER_MODEL)),
                ('run', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='review_batches', to='evalhub.run')),
                ('suite', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='evalhub.suite')),
            ],
            options={
                'constraints': [models.UniqueConstraint(condition=models.Q(('closed_at', None)), fields=('suite',), name='one_open_batch_per_suite'), models.UniqueConstraint(condition=models.Q(('closed_at', None), ('run__isnull', False), ('suite', None)), fields=('project',), name='one_live_batch')],
            },
        ),
        migrations.CreateModel(
            name='ReviewItem',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('label', models.CharField(max_length=200)),
                ('trial', models.PositiveIntegerField(default=1)),
                ('answer_id', models.CharField(max_length=16)),
                ('status', models.CharField(choices=[('idle', 'Idle'), ('queued', 'Queued'), ('case_wrong', 'Case Wrong')], default='idle', max_length=10)),
                ('queued_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('position', models.PositiveIntegerField(default=0)),
                ('places', models.PositiveSmallIntegerField()),
                ('rated', models.PositiveIntegerField(default=0)),
                ('split', models.BooleanField(default=False)),
                ('rehearsed', models.BooleanField(default=False)),
                ('changed_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('estimated', models.BooleanField(default=True)),
                ('batch', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='served_items', to='reviews.reviewbatch')),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='review_items', to='evalhub.project')),
                ('rubric', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='review_items', to='evalhub.rubric')),
                ('run', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='evalhub.run')),
                ('trace', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='review_items', to='evalhub.trace')),
                ('version', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='review_items', to='evalhub.caseversion')),
            ],
            options={
                'indexes': [models.Index(condition=models.Q(('rated__lt', models.F('places'))), fields=['project', 'status'], name='items_waiting'), models.Index(condition=models.Q(('estimated', False)), fields=['id'], name='items_to_estimate')],
                'constraints': [models.UniqueConstraint(fields=('trace', 'version', 'rubric'), name='one_item_per_answer'), models.UniqueConstraint(condition=models.Q(('version', None)), fields=('trace', 'rubric'), name='one_item_per_live_answer')],
            },
        ),
        migrations.CreateModel(
            name='Rating',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('levels', evalhub.models.fields.ValueField()),
                ('first_levels', evalhub.models.fields.ValueField()),
                ('blind', models.BooleanField(default=True)),
                ('note', models.TextField(blank=True)),
                ('wrong_step', models.PositiveIntegerField(null=True)),
                ('seconds', models.FloatField(null=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('reviewer', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='ratings', to=settings.AUTH_USER_MODEL)),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='ratings', to='reviews.reviewitem')),
            ],
            options={
                'ordering': ['pk'],
                'constraints': [models.UniqueConstraint(fields=('item', 'reviewer'), name='one_rating_per_reviewer')],
            },
        ),
        migrations.CreateModel(
            name='CalibrationRound',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('dimensions', evalhub.models.fields.ValueField()),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('baselines_to_pin', models.ManyToManyField(related_name='pinning_rounds', to='evalhub.run')),
                ('new_rubric', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='evalhub.rubric')),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='calibration_rounds', to='evalhub.project')),
                ('rubric', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='evalhub.rubric')),
                ('batch', models.OneToOneField(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='round', to='reviews.reviewbatch')),
                ('items', models.ManyToManyField(related_name='+', to='reviews.reviewitem')),
            ],
            options={
                'constraints': [models.UniqueConstraint(condition=models.Q(('new_rubric', None)), fields=('rubric',), name='one_open_round_per_rubric')],
            },
        ),
        migrations.CreateModel(
            name='BatchMember',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('position', models.PositiveIntegerField()),
                ('stratum', models.CharField(max_length=10)),
                ('probability', models.FloatField()),
                ('head_start', models.BooleanField(default=False)),
                ('batch', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='members', to='reviews.reviewbatch')),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='memberships', to='reviews.reviewitem')),
            ],
            options={
                'ordering': ['position'],
                'constraints': [models.UniqueConstraint(fields=('batch', 'item'), name='one_member_per_item')],
            },
        ),
        migrations.CreateModel(
            name='Assignment',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('state', models.CharField(choices=[('held', 'Reserved'), ('cannot_tell', 'Cannot tell'), ('case_wrong', 'The case is wrong')], default='held', max_length=12)),
                ('held_until', models.DateTimeField()),
                ('note', models.TextField(blank=True)),
                ('reviewer', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='assignments', to=settings.AUTH_USER_MODEL)),
                ('item', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='assignments', to='reviews.reviewitem')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('item', 'reviewer'), name='one_assignment_per_reviewer')],
            },
        ),
        migrations.CreateModel(
            name='Ruling',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('levels', evalhub.models.fields.ValueField()),
                ('note', models.TextField(blank=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('item', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='ruling', to='reviews.reviewitem')),
                ('lead', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='+', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='Sighting',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('trace', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='sightings', to='evalhub.trace')),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='sightings', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('user', 'trace'), name='one_sighting_per_trace')],
            },
        ),
        migrations.CreateModel(
            name='StoredEstimate',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('score', evalhub.models.fields.ValueField(null=True)),
                ('pass_rate', evalhub.models.fields.ValueField(null=True)),
                ('computed_at', models.DateTimeField(auto_now=True)),
                ('run', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='stored_estimate', to='evalhub.run')),
            ],
        ),
    ]
