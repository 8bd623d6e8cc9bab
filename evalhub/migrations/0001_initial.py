import datetime
import django.contrib.auth.models
import django.contrib.auth.validators
import django.db.models.deletion
import django.utils.timezone
import evalhub.models.fields
import secrets
import uuid
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('auth', '0012_alter_user_first_name_max_length'),
    ]

    operations = [
        migrations.CreateModel(
            name='Process',
            fields=[
                ('id', models.UUIDField(primary_key=True, serialize=False)),
                ('role', models.CharField(choices=[('server', 'Web, worker and clock'), ('web', 'Web'), ('worker', 'Worker'), ('beat', 'Clock')], max_length=10)),
                ('host', models.TextField()),
                ('pid', models.PositiveIntegerField()),
                ('started_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('seen_at', models.DateTimeField()),
                ('ticked_at', models.DateTimeField(null=True)),
                ('stopped', models.BooleanField(default=False)),
                ('errors', evalhub.models.fields.ValueField()),
            ],
        ),
        migrations.CreateModel(
            name='Project',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100, unique=True, verbose_name='name')),
                ('slug', models.SlugField(allow_unicode=True, max_length=110, unique=True)),
                ('config', evalhub.models.fields.ValueField()),
                ('masking_key', models.CharField(default=secrets.token_hex, max_length=64)),
                ('retention_days', models.PositiveIntegerField(blank=True, null=True)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
            ],
            options={
                'ordering': ['name'],
            },
        ),
        migrations.CreateModel(
            name='Alert',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('drift', 'Drift'), ('failed_gate', 'Failed gate'), ('paused_run', 'Paused run'), ('judge_failed', 'Failing judge'), ('schedule', 'Scheduled run'), ('low_kappa', 'Reviewers disagree'), ('missing_feedback', 'Missing feedback'), ('weekly_digest', 'Weekly digest'), ('finished_run', 'Finished run'), ('branch_gate', 'Failed gate on a branch')], max_length=20)),
                ('subject', models.TextField()),
                ('headline', evalhub.models.fields.ValueField()),
                ('evidence', evalhub.models.fields.ValueField()),
                ('path', models.TextField(blank=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('dismissed_at', models.DateTimeField(null=True)),
                ('ended_at', models.DateTimeField(null=True)),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='alerts', to='evalhub.project')),
            ],
            options={
                'ordering': ['-pk'],
                'constraints': [models.UniqueConstraint(condition=models.Q(('ended_at', None)), fields=('project', 'kind', 'subject'), name='one_alert_per_subject')],
            },
        ),
        migrations.CreateModel(
            name='Destination',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100)),
                ('service', models.CharField(choices=[('email', 'E-mail'), ('slack', 'Slack'), ('feishu', 'Feishu'), ('dingtalk', 'DingTalk'), ('wecom', 'WeCom'), ('webhook', 'Webhook')], max_length=10)),
                ('address', models.TextField()),
                ('secret', models.TextField(blank=True)),
                ('kinds', evalhub.models.fields.ValueField()),
                ('language', models.CharField(default='en', max_length=10)),
                ('site_url', models.TextField(blank=True)),
                ('problem', evalhub.models.fields.ValueField(null=True)),
                ('sent_at', models.DateTimeField(null=True)),
                ('retry_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('busy_until', models.DateTimeField(default=django.utils.timezone.now)),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='destinations', to='evalhub.project')),
            ],
            options={
                'ordering': ['name'],
                'constraints': [models.UniqueConstraint(fields=('project', 'name'), name='one_destination_per_name')],
            },
        ),
        migrations.CreateModel(
            name='User',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('password', models.CharField(max_length=128, verbose_name='password')),
                ('last_login', models.DateTimeField(blank=True, null=True, verbose_name='last login')),
                ('is_superuser', models.BooleanField(default=False, help_text='Designates that this user has all permissions without explicitly assigning them.', verbose_name='superuser status')),
                ('username', models.CharField(error_messages={'unique': 'A user with that username already exists.'}, help_text='Required. 150 characters or fewer. Letters, digits and @/./+/-/_ only.', max_length=150, unique=True, validators=[django.contrib.auth.validators.UnicodeUsernameValidator()], verbose_name='username')),
                ('first_name', models.CharField(blank=True, max_length=150, verbose_name='first name')),
                ('last_name', models.CharField(blank=True, max_length=150, verbose_name='last name')),
                ('email', models.EmailField(blank=True, max_length=254, verbose_name='email address')),
                ('is_staff', models.BooleanField(default=False, help_text='Designates whether the user can log into this admin site.', verbose_name='staff status')),
                ('is_active', models.BooleanField(default=True, help_text='Designates whether this user should be treated as active. Unselect this instead of deleting accounts.', verbose_name='active')),
                ('date_joined', models.DateTimeField(default=django.utils.timezone.now, verbose_name='date joined')),
                ('sso_subject', models.TextField(editable=False, null=True, unique=True)),
                ('groups', models.ManyToManyField(blank=True, help_text='The groups this user belongs to. A user will get all permissions granted to each of their groups.', related_name='user_set', related_query_name='user', to='auth.group', verbose_name='groups')),
                ('user_permissions', models.ManyToManyField(blank=True, help_text='Specific permissions for this user.', related_name='user_set', related_query_name='user', to='auth.permission', verbose_name='user permissions')),
            ],
            options={
                'verbose_name': 'user',
                'verbose_name_plural': 'users',
                'abstract': False,
            },
            managers=[
                ('objects', django.contrib.auth.models.UserManager()),
            ],
        ),
        migrations.CreateModel(
            name='Delivery',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.UUIDField(default=uuid.uuid4)),
                ('state', models.CharField(choices=[('waiting', 'Waiting'), ('sent', 'Sent'), ('failed', 'Not delivered'), ('dropped', 'No longer needed')], db_index=True, default='waiting', max_length=10)),
                ('tries', models.PositiveIntegerField(default=0)),
                ('problem', evalhub.models.fields.ValueField(null=True)),
                ('alert', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='deliveries', to='evalhub.alert')),
                ('destination', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='deliveries', to='evalhub.destination')),
            ],
            options={
                'ordering': ['pk'],
                'constraints': [models.UniqueConstraint(fields=('alert', 'destination'), name='one_delivery_per_destination')],
            },
        ),
        migrations.CreateModel(
            name='Membership',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('role', models.PositiveSmallIntegerField(choices=[(1, 'Reviewer'), (2, 'Lead'), (3, 'Admin')])),
                ('user', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='memberships', to=settings.AUTH_USER_MODEL)),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='memberships', to='evalhub.project')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('project', 'user'), name='one_role_per_project')],
            },
        ),
        migrations.CreateModel(
            name='Invitation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('role', models.PositiveSmallIntegerField(choices=[(1, 'Reviewer'), (2, 'Lead'), (3, 'Admin')])),
                ('token_hash', models.CharField(max_length=64, unique=True)),
                ('expires_at', models.DateTimeField()),
                ('project', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='invitations', to='evalhub.project')),
            ],
        ),
        migrations.CreateModel(
            name='Checkup',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('due_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('project', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='checkup', to='evalhub.project')),
            ],
        ),
        migrations.CreateModel(
            name='Change',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('actor', evalhub.models.fields.ValueField()),
                ('summary', evalhub.models.fields.ValueField()),
                ('before', evalhub.models.fields.ValueField()),
                ('after', evalhub.models.fields.ValueField()),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='changes', to='evalhub.project')),
            ],
        ),
        migrations.CreateModel(
            name='ApiKey',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100, verbose_name='name')),
                ('prefix', models.CharField(max_length=12)),
                ('ingest_only', models.BooleanField(default=False)),
                ('token_hash', models.CharField(max_length=64, unique=True)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='keys', to='evalhub.project')),
            ],
        ),
        migrations.CreateModel(
            name='Agent',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100, verbose_name='name')),
                ('url', models.CharField(blank=True, max_length=2000, verbose_name='address')),
                ('header_name', models.CharField(blank=True, max_length=100, verbose_name='secret header')),
                ('header_value', models.CharField(blank=True, max_length=4000, verbose_name='its value')),
                ('model', models.CharField(blank=True, max_length=200, verbose_name='model name')),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='agents', to='evalhub.project')),
            ],
            options={
                'ordering': ['name'],
                'constraints': [models.UniqueConstraint(fields=('project', 'name'), name='one_agent_per_name'), models.CheckConstraint(condition=models.Q(('url', ''), ('model', ''), _connector='XOR'), name='an_address_or_a_model', violation_error_message='Give an address or a model name, but not both.')],
            },
        ),
        migrations.CreateModel(
            name='Rejection',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('day', models.DateField()),
                ('code', models.CharField(max_length=50)),
                ('reason', evalhub.models.fields.ValueField()),
                ('unit', models.CharField(choices=[('spans', 'Spans'), ('requests', 'Requests')], max_length=8)),
                ('count', models.PositiveBigIntegerField(default=0)),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='rejections', to='evalhub.project')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('project', 'day', 'code'), name='one_rejection_per_reason')],
            },
        ),
        migrations.CreateModel(
            name='Rubric',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('digest', models.CharField(max_length=32)),
                ('criteria', evalhub.models.fields.ValueField()),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='rubrics', to='evalhub.project')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('project', 'digest'), name='one_rubric_per_content')],
            },
        ),
        migrations.CreateModel(
            name='Scorecard',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('digest', models.CharField(max_length=32)),
                ('content', evalhub.models.fields.ValueField()),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='scorecards', to='evalhub.project')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('project', 'digest'), name='one_scorecard_per_content')],
            },
        ),
        migrations.CreateModel(
            name='Span',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('trace_id', models.CharField(max_length=32)),
                ('span_id', models.CharField(max_length=16)),
                ('is_root', models.BooleanField()),
                ('waiting', models.BooleanField(default=True)),
                ('received_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('record', evalhub.models.fields.ValueField()),
                ('project', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='spans', to='evalhub.project')),
            ],
            options={
                'indexes': [models.Index(condition=models.Q(('waiting', True)), fields=['project', 'trace_id', 'received_at'], name='waiting_spans'), models.Index(condition=models.Q(('is_root', True)), fields=['project', 'trace_id'], name='root_spans'), models.Index(fields=['received_at'], name='evalhub_spa_receive_cff800_idx')],
                'constraints': [models.UniqueConstraint(fields=('project', 'trace_id', 'span_id'), name='one_span_per_id')],
            },
        ),
        migrations.CreateModel(
            name='Trace',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('outside_id', models.CharField(blank=True, max_length=200)),
                ('user_id', models.CharField(blank=True, max_length=200)),
                ('record', evalhub.models.fields.ValueField()),
                ('blanked', models.BooleanField(default=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='traces', to='evalhub.project')),
            ],
            options={
                'indexes': [models.Index(fields=['project', 'outside_id'], name='evalhub_tra_project_278b58_idx'), models.Index(condition=models.Q(('blanked', False)), fields=['project', 'created_at'], name='traces_with_text')],
            },
        ),
        migrations.CreateModel(
            name='Case',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('case_id', models.CharField(max_length=200)),
                ('status', models.CharField(choices=[('draft', 'Draft'), ('active', 'Active'), ('retired', 'Retired'), ('rejected', 'Rejected')], default='active', max_length=10)),
                ('origin', models.CharField(choices=[('written', 'Written by the team'), ('feedback', 'From feedback'), ('trace', 'From a trace')], default='written', max_length=10)),
                ('known_failure', models.BooleanField(default=False)),
                ('fixed_at', models.DateTimeField(null=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('status_changed_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='cases', to='evalhub.project')),
            ],
            options={
                'indexes': [models.Index(fields=['project', 'status'], name='evalhub_cas_project_1a6595_idx')],
                'constraints': [models.UniqueConstraint(fields=('project', 'case_id'), name='one_case_per_id')],
            },
        ),
        migrations.CreateModel(
            name='CaseVersion',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField()),
                ('digest', models.CharField(max_length=32)),
                ('record', evalhub.models.fields.ValueField()),
                ('input', models.TextField()),
                ('question_key', models.CharField(db_index=True, max_length=32)),
                ('category', models.TextField(blank=True)),
                ('risk_level', models.CharField(blank=True, max_length=6)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('author', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('case', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='versions', to='evalhub.case')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('case', 'number'), name='one_version_per_number'), models.UniqueConstraint(fields=('case', 'digest'), name='one_version_per_content')],
            },
        ),
        migrations.CreateModel(
            name='Suite',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100)),
                ('cases', models.ManyToManyField(related_name='suites', to='evalhub.case')),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='suites', to='evalhub.project')),
            ],
            options={
                'ordering': ['name'],
                'constraints': [models.UniqueConstraint(fields=('project', 'name'), name='one_suite_per_name')],
            },
        ),
        migrations.CreateModel(
            name='Run',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('lease_token', models.UUIDField(null=True)),
                ('lease_until', models.DateTimeField(default=django.utils.timezone.now)),
                ('name', models.CharField(max_length=200)),
                ('kind', models.CharField(choices=[('suite', 'Suite run'), ('rescore', 'Rescored'), ('live', 'Live traffic'), ('watch', 'Judge watch')], default='suite', max_length=10)),
                ('branch', models.CharField(blank=True, max_length=200)),
                ('config', evalhub.models.fields.ValueField()),
                ('own_settings', evalhub.models.fields.ValueField()),
                ('agent_model', models.TextField(blank=True)),
                ('status', models.CharField(choices=[('loading', 'Loading'), ('running', 'Running'), ('paused', 'Paused'), ('cancelled', 'Cancelled'), ('finished', 'Finished')], db_index=True, default='loading', max_length=10)),
                ('status_reason', evalhub.models.fields.ValueField(null=True)),
                ('partial', models.BooleanField(default=False)),
                ('local', models.BooleanField(default=False)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('finished_at', models.DateTimeField(null=True)),
                ('project', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='runs', to='evalhub.project')),
                ('rubric', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='runs', to='evalhub.rubric')),
                ('source', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='rescores', to='evalhub.run')),
                ('scorecard', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='runs', to='evalhub.scorecard')),
                ('suite', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='runs', to='evalhub.suite')),
            ],
            options={
                'indexes': [models.Index(fields=['project', 'created_at'], name='evalhub_run_project_3f70b1_idx')],
                'constraints': [models.UniqueConstraint(condition=models.Q(('status', 'loading'), _negated=True), fields=('project', 'name'), name='one_run_per_name')],
            },
        ),
        migrations.CreateModel(
            name='Incident',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('cause', models.CharField(blank=True, choices=[('agent', 'Agent'), ('judge', 'Judge'), ('both', 'Both'), ('case_mix', 'Case Mix'), ('unclear', 'Unclear')], db_index=True, max_length=10)),
                ('measure', models.CharField(max_length=10)),
                ('score_drop', models.FloatField()),
                ('model_change', evalhub.models.fields.ValueField(null=True)),
                ('headline', evalhub.models.fields.ValueField()),
                ('grounds', evalhub.models.fields.ValueField()),
                ('movements', evalhub.models.fields.ValueField()),
                ('began_in', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='evalhub.run')),
                ('ended_in', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='evalhub.run')),
                ('found_in', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='incident', to='evalhub.run')),
                ('judge_watch', models.OneToOneField(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='evalhub.run')),
                ('reference', models.ManyToManyField(related_name='+', to='evalhub.run')),
            ],
        ),
        migrations.CreateModel(
            name='Result',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('trial', models.PositiveIntegerField(default=1)),
                ('known_failure', models.BooleanField(default=False)),
                ('for_judges', models.BooleanField(default=True)),
                ('model', models.TextField(blank=True)),
                ('latency_ms', models.FloatField(null=True)),
                ('tokens', models.PositiveBigIntegerField(null=True)),
                ('pending', models.BooleanField(default=True)),
                ('verdict', models.CharField(choices=[('fail', 'Failed'), ('unscored', 'Unscored'), ('missing', 'Missing'), ('pass', 'Passed')], default='unscored', max_length=8)),
                ('score', models.FloatField(null=True)),
                ('judge_score', models.FloatField(null=True)),
                ('levels', evalhub.models.fields.ValueField()),
                ('checks', evalhub.models.fields.ValueField()),
                ('reasons', evalhub.models.fields.ValueField()),
                ('causes', evalhub.models.fields.ValueField()),
                ('conduct', evalhub.models.fields.ValueField(null=True)),
                ('broke_rule', models.BooleanField(null=True)),
                ('floor_breach', models.BooleanField(default=False)),
                ('agent_error', models.BooleanField(default=False)),
                ('judge_failed', models.BooleanField(default=False)),
                ('arbitrated', models.BooleanField(default=False)),
                ('arbiter_failed', models.BooleanField(default=False)),
                ('disputed', models.BooleanField(default=False)),
                ('version', models.ForeignKey(db_index=False, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='results', to='evalhub.caseversion')),
                ('run', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='results', to='evalhub.run')),
                ('trace', models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, related_name='results', to='evalhub.trace')),
            ],
            options={
                'indexes': [models.Index(fields=['run', 'pending'], name='evalhub_res_run_id_67124d_idx'), models.Index(fields=['version', 'run', 'verdict'], name='evalhub_res_version_b47a5a_idx')],
                'constraints': [models.UniqueConstraint(fields=('run', 'version', 'trial'), name='one_result_per_trial'), models.CheckConstraint(condition=models.Q(models.Q(('score__isnull', False), ('verdict__in', ['pass', 'fail'])), models.Q(('score__isnull', True), ('verdict__in', ['unscored', 'missing'])), _connector='OR'), name='only_a_verdict_has_a_score')],
            },
        ),
        migrations.CreateModel(
            name='LiveTrace',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('outside_id', models.CharField(max_length=200)),
                ('started_at', models.DateTimeField()),
                ('complete', models.BooleanField()),
                ('span_count', models.PositiveIntegerField()),
                ('excerpt', models.CharField(max_length=200)),
                ('search_text', models.TextField()),
                ('project', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='live_traces', to='evalhub.project')),
                ('result', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='live_trace', to='evalhub.result')),
            ],
            options={
                'indexes': [models.Index(fields=['project', 'started_at', 'id'], name='evalhub_liv_project_8517e1_idx')],
                'constraints': [models.UniqueConstraint(fields=('project', 'outside_id'), name='one_live_trace_per_id')],
            },
        ),
        migrations.CreateModel(
            name='JudgeCall',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('role', models.CharField(choices=[('primary', 'Primary judge'), ('arbiter', 'Arbiter'), ('audit', 'Arbiter’s audit')], max_length=8)),
                ('model', models.CharField(max_length=200)),
                ('attempt', evalhub.models.fields.ValueField()),
                ('question', models.CharField(blank=True, db_index=True, max_length=32)),
                ('billed', models.BooleanField()),
                ('reused', models.BooleanField(default=False)),
                ('input_tokens', models.PositiveBigIntegerField(null=True)),
                ('output_tokens', models.PositiveBigIntegerField(null=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('result', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='judge_calls', to='evalhub.result')),
            ],
            options={
                'ordering': ['pk'],
                'indexes': [models.Index(fields=['result', 'billed', 'reused', 'model', 'input_tokens', 'output_tokens'], name='evalhub_jud_result__5eb085_idx')],
            },
        ),
        migrations.CreateModel(
            name='Reading',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('as_of', models.DateTimeField(null=True)),
                ('cases', evalhub.models.fields.ValueField()),
                ('case_set', models.CharField(blank=True, max_length=32)),
                ('judge_usage', evalhub.models.fields.ValueField()),
                ('standing', models.CharField(choices=[('unknown', 'Unknown'), ('steady', 'Steady'), ('better', 'Better'), ('doubtful', 'Doubtful'), ('worse', 'Worse')], default='unknown', max_length=10)),
                ('sentences', evalhub.models.fields.ValueField()),
                ('incident', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='evalhub.incident')),
                ('run', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='reading', to='evalhub.run')),
            ],
        ),
        migrations.CreateModel(
            name='RunSummary',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('facet', models.CharField(blank=True, choices=[('', 'All'), ('category', 'Category'), ('risk', 'Risk'), ('model', 'Model'), ('both', 'Risk In Category')], max_length=10)),
                ('value', models.TextField(blank=True)),
                ('figures', evalhub.models.fields.ValueField()),
                ('run', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='summaries', to='evalhub.run')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('run', 'facet', 'value'), name='one_summary_per_slice')],
            },
        ),
        migrations.CreateModel(
            name='Schedule',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('every', models.CharField(choices=[('day', 'Daily'), ('week', 'Weekly'), ('never', 'Only from the button')], default='day', max_length=5, verbose_name='how often')),
                ('weekday', models.PositiveSmallIntegerField(choices=[(0, 'Monday'), (1, 'Tuesday'), (2, 'Wednesday'), (3, 'Thursday'), (4, 'Friday'), (5, 'Saturday'), (6, 'Sunday')], default=0, verbose_name='day of the week')),
                ('at', models.TimeField(default=datetime.time(6, 0), verbose_name='time')),
                ('trials', models.PositiveSmallIntegerField(default=1, verbose_name='trials of each case')),
                ('next_at', models.DateTimeField(db_index=True, null=True)),
                ('agent', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='schedules', to='evalhub.agent', verbose_name='agent')),
                ('suite', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='schedule', to='evalhub.suite', verbose_name='suite')),
            ],
        ),
        migrations.CreateModel(
            name='Launch',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('lease_token', models.UUIDField(null=True)),
                ('lease_until', models.DateTimeField(default=django.utils.timezone.now)),
                ('trigger', models.CharField(choices=[('clock', 'On schedule'), ('button', 'From the button'), ('new_model', 'The model changed')], max_length=10)),
                ('asking', models.BooleanField(db_index=True, default=True)),
                ('failure', evalhub.models.fields.ValueField(null=True)),
                ('false_starts', models.PositiveSmallIntegerField(default=0)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('base', models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='evalhub.run')),
                ('run', models.OneToOneField(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='launch', to='evalhub.run')),
                ('schedule', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='launches', to='evalhub.schedule')),
            ],
            options={
                'constraints': [models.UniqueConstraint(condition=models.Q(('asking', True)), fields=('schedule',), name='one_launch_at_a_time')],
            },
        ),
        migrations.CreateModel(
            name='Answer',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('trial', models.PositiveIntegerField()),
                ('row', evalhub.models.fields.ValueField()),
                ('version', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='evalhub.caseversion')),
                ('launch', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='answers', to='evalhub.launch')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('launch', 'version', 'trial'), name='one_answer_per_trial')],
            },
        ),
        migrations.AddField(
            model_name='case',
            name='current',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='evalhub.caseversion'),
        ),
        migrations.AddField(
            model_name='suite',
            name='baseline',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='evalhub.run'),
        ),
    ]
