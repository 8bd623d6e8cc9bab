import django.db.models.deletion
import django.utils.timezone
import evalhub.models.fields
from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('evalhub', '0018_group_rule_failures'),
        ('feedback', '0005_group_again'),
    ]

    operations = [
        migrations.CreateModel(
            name='Embedding',
            fields=[
                ('draft', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='embedding', serialize=False, to='feedback.draft')),
                ('key', models.CharField(max_length=64)),
                ('vector', models.TextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name='Grouping',
            fields=[
                ('project', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='evalhub.project')),
                ('model', models.CharField(blank=True, max_length=200)),
                ('similarity', evalhub.models.fields.ValueField(null=True)),
                ('grouped_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('unfinished', models.BooleanField(default=False)),
                ('problem', evalhub.models.fields.ValueField(null=True)),
                ('naming_problem', evalhub.models.fields.ValueField(null=True)),
            ],
        ),
        migrations.RemoveField(
            model_name='topic',
            name='words',
        ),
        migrations.AddField(
            model_name='source',
            name='suite',
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='evalhub.suite'),
        ),
        migrations.AddField(
            model_name='topic',
            name='name',
            field=models.CharField(blank=True, max_length=100),
        ),
        migrations.AddField(
            model_name='topic',
            name='named_by',
            field=models.CharField(choices=[('words', 'Words'), ('judge', 'Judge'), ('person', 'Person')], default='words', max_length=10),
        ),
        migrations.AddField(
            model_name='topic',
            name='named_from',
            field=evalhub.models.fields.ValueField(),
        ),
    ]
