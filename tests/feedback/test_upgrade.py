"""What 0.1.0 stored does not count again.

Release 0.1.0 made the backup. In Asia/Shanghai, it imported `FILES` in order, rejected every draft, and erased "gone".
"""

from datetime import UTC
from importlib import import_module
from pathlib import Path

import pytest

from evalhub.core.messages import UserError
from evalhub.core.tables import cells
from evalhub.core.tables.rows import Upload
from evalhub.maintenance.backup import restore
from evalhub.models import CaseVersion, Project
from feedback.importing import process_import, undo_import
from feedback.parsing.identity import content_key
from feedback.uploads import import_now
from tests.feedback.exported import exported

FILES = {
    "numbered": "序号,用户ID,时间,问题,评分\n1,u1,2026-05-24 09:00,退款， 还没到～,2\n"
    "2,gone,2026-05-24 09:30,木琴坏了,2\n",
    "undated": "row,query,rating\n1,Is it  far?,2\n2,我的号13812345678wx同号,2\n",
    "split": "日期,时间,问题,评分\n2026-05-24,10:15:00,能换货吗,2\n",
    "dify": "feedback_id,user_query,feedback_rating,feedback_rating_raw,feedback_date\n"
    "d1,Why?,👎,dislike,2026-05-24 01:00:00\n",
    "first": "id,query,rating\na,Mended?,2\nb,Broken?,9\n",
    "correction": "id,rating\na,5\n",
}


def load(project, text):
    return import_now(project, Upload("day.csv", text.encode()))


def test_feedback_from_the_first_release_is_recognised(transactional_db):
    restore(Path(__file__).with_name("store-0.1.0.zip"))
    project = Project.objects.get()
    before, old_import = list(exported(project)), project.feedback_imports.first()
    assert len(before) == 7
    # The migration has its own copies of these two functions.
    assert all(
        version.question_key == version.record.question_key for version in CaseVersion.objects.exclude(input="[erased]")
    )
    assert all(
        event.content_key == content_key(event.record.timestamp, event.record.trace_id, event.record.query)
        for event in project.feedback_events.all()
    )

    renumbered = [FILES[name].replace("\n1,", "\n7,").replace("\n2,", "\n8,") for name in ("numbered", "undated")]
    jobs = [load(project, text) for text in [*renumbered, *FILES.values(), FILES["first"]]]
    assert [(job.problem, job.new) for job in jobs] == [(None, 0)] * len(jobs)
    assert exported(project)["a"]["rating"] == 5
    assert "木琴" not in repr(exported(project))
    assert load(project, 'id,query,rating\nnew,"退款,还没到",2\n').cases_created == 0

    for job in jobs:
        undo_import(job)
        process_import(job.pk)
    assert list(exported(project)) == [*before, "new"]
    with pytest.raises(UserError, match="cannot be undone"):
        undo_import(old_import)


@pytest.mark.parametrize("clock", ["9:05", "9:05 PM", "12:05 am", "12:05PM", "下午9:05", "上午 9:05:07", "21:05:07.5"])
def test_the_migration_reads_a_time_of_day_as_an_import_does(clock):
    migration = import_module("feedback.migrations.0003_fill_content_keys")
    assert migration.time_of_day(clock) == cells.time(f"2026-05-24 {clock}", "time", UTC, None).time()
