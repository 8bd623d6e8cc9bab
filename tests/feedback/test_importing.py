import json
from datetime import UTC, datetime

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from django.utils import timezone

from evalhub.cases.cases import import_cases
from evalhub.common.files import rows_as_upload
from evalhub.core.records.case import CaseRecord
from evalhub.core.records.entries import Turn
from evalhub.core.records.trace import TraceRecord
from evalhub.models import Trace
from feedback import events
from feedback.exports import feedback_rows, rejected_rows
from feedback.importing import process_import
from feedback.parsing.record import erase_feedback
from feedback.sources import open_source
from feedback.uploads import start_import
from tests.factories import client_for
from tests.feedback.exported import counts, exported

pytestmark = pytest.mark.database_engine


def test_a_later_row_fills_in_and_corrects(project, load):
    load([{"id": 1, "query": "Where is it?", "rating": 5, "retry_count": 1}])
    assert load("id,rating,comment\n1,2,slow\n").flagged == 1
    row = exported(project)["1"]
    assert (row["query"], row["retry_count"], row["reasons"]) == ("Where is it?", 1, ["bad_rating"])
    load([{"id": 1, "rating": "up"}])
    assert not exported(project)["1"]["reasons"]
    assert not project.cases.exists()


def test_an_older_row_that_is_resent_undoes_no_correction(project, load):
    first = {"id": 1, "query": "Where?", "rating": 2, "timestamp": "2026-05-24 09:00"}
    for row in (first, first | {"rating": 5, "timestamp": "2026-05-24 10:00"}, first):
        load([row])
    assert exported(project)["1"]["rating"] == 5


def test_a_file_that_is_resent_undoes_no_correction_even_with_no_times(project, load):
    first = [{"id": 6, "query": "Mended?", "rating": 1}, {"id": 7, "query": "Broken?", "rating": 5}]
    load(first)
    load("id,rating\n6,5\n7,1\n")
    again = load(first)
    assert (again.duplicates, again.flagged, again.cases_created) == (2, 0, 0)
    assert [row["rating"] for row in exported(project).values()] == [5, 1]


def test_a_row_with_no_id_is_known_by_its_content(load):
    assert load([{"query": "A", "rating": 2, "n": 7}, {"query": "A", "rating": 3, "n": 7}]).new == 2
    assert load("id,query,rating,n\nNULL,A,2,7\n,A,2,8\n").new == 1


def test_a_crash_halfway_counts_nothing_twice(project, monkeypatch):
    rows = [{"id": n, "query": f"Question {n % 3}", "rating": 2} for n in range(1500)]
    job, store = start_import(open_source(project), rows_as_upload("day", rows)), events.Intake.store

    def dying(intake, batch):
        stored = store(intake, batch)
        if len(batch) == 500:
            raise SystemExit
        return stored

    with monkeypatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
        patch.setattr(events.Intake, "store", dying)
        process_import(job.pk)
    process_import(job.pk)  # still leased
    assert project.feedback_events.count() == 1000
    project.feedback_imports.update(lease_until=timezone.now())
    process_import(job.pk)
    job.refresh_from_db()
    assert (job.status, job.new, job.duplicates, job.flagged, job.cases_created) == ("finished", 1500, 0, 1500, 3)


def test_nothing_personal_is_kept(project, load):
    email = "ann.lee@example.com"
    good = {"id": email, "user_id": email, "query": f"I am {email}", "phone": 13812345678, "rating": 2}
    job = load([good, good | {"retry_count": "x" * 45 + f" {email}"}, good | {"id": 2, "rating": email}])
    kept = repr([list(feedback_rows(project)), list(rejected_rows(job)), project.cases.get().record])
    assert job.rejected == 2
    assert "ann.lee" not in kept
    assert "1381234" not in kept
    assert not job.path.exists()


def test_a_resend_does_not_undo_an_erasure(project, load):
    row = {"id": 1, "query": "My secret", "rating": 2}
    load([row])
    project.feedback_events.update(record=erase_feedback(project.feedback_events.get().record), erased=True)
    assert load([row]).duplicates == 1
    assert exported(project)["1"]["query"] is None


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("who,what\nann,hello\n", "Found: who, what. Required: query"),
        ("query,rating\nA,1\nB,0\n", "rating_scale"),
    ],
)
def test_a_file_that_cannot_be_understood_stores_nothing(project, load, content, cause):
    job = load(content)
    assert cause in str(job.problem)
    assert not project.feedback_events.exists()
    assert not job.path.exists()


def test_thumbs_as_numbers_flag_only_the_lower(load):
    assert load("query,rating\nA,1\nB,0\n", rating_scale=[0, 1]).flagged == 1


@pytest.mark.parametrize(
    ("column", "cell", "value"),
    [
        ("rating", "差评", "down"),
        ("rating", "Thumbs Up", "up"),
        ("rating", "👎🏽", "down"),
        ("rating", "★★☆☆☆", 2),
        ("rating", "4/5", 4),
        ("rating", "N/A", None),
        ("dwell_time", "1500ms", 1.5),
        ("dwell_time", "00:01:02", 62),
        ("dwell_time", "3 秒", 3),
    ],
)
def test_signals_as_people_type_them(project, load, column, cell, value):
    load([{"id": 1, "query": "A", column: cell}])
    assert exported(project)["1"][column] == value


@pytest.mark.parametrize("bad", [{"rating": 9}, {"rating": "2/10"}, {"dwell_time": -1}, {"timestamp": "03/04/2026"}])
def test_a_doubtful_value_is_never_guessed(load, bad):
    job = load([{"query": "A", **bad}, {"query": "B", "rating": 4}])
    assert (job.new, job.rejected) == (1, 1)


def test_the_rest_of_the_file_settles_dates_and_decimals(project, load):
    load("id;query;timestamp;dwell_time\n1;A;03/04/2026;12.000\n2;B;24/04/2026;2,5\n")
    record = project.feedback_events.get(external_id="1").record
    assert (record.timestamp, record.dwell_time) == (datetime(2026, 4, 3, tzinfo=UTC), 12_000)


def test_a_mapping_beats_a_column_of_the_same_name_and_a_typo_is_noted(project, load):
    row = {"id": 1, "query": "utm=1", "props": json.dumps({"prompt": "Where?"})}
    job = load([row], columns={"query": "props.prompt", "rating": "starz"})
    assert exported(project)["1"]["query"] == "Where?"
    assert "starz" in str(job.notes[0])


@pytest.mark.parametrize("trace_first", [True, False])
def test_feedback_takes_its_question_from_its_trace(project, load, trace_first):
    said = [Turn(role="user", text="Mail a@example.com"), Turn(role="assistant", text="No.")]
    trace = Trace.of(project, TraceRecord(trace_id="t1", transcript=said))
    if trace_first:
        trace.save()
    load([{"id": 1, "trace_id": "t1", "rating": "down"}])
    trace.save()
    events.link_late_traces()
    record = project.cases.get().record
    assert record.input.startswith("Mail [email:")
    assert (exported(project)["1"]["answer"], record.expected_answer) == ("No.", "")


def test_a_question_that_the_suite_holds_attaches_to_its_case(project, load):
    import_cases(project, [CaseRecord(case_id="c1", input="Where is my refund?")])
    rows = [{"query": "where is my  refund", "rating": 2}, {"case_id": "c1", "rating": 4}, {"case_id": "c9"}]
    job = load(rows)
    assert (job.cases_created, job.rejected, project.cases.get().feedback_events.count()) == (0, 1, 2)


def test_a_question_of_a_conversation_stays_one_event_when_its_rating_comes(project, load):
    header, columns = "session,timestamp,query,rating\n", {"conversation_id": "session"}
    load(f"{header}s1,2026-05-24 09:00,A,\ns1,2026-05-24 09:01,B,\n", columns=columns)
    job = load(f"{header}s1,2026-05-24 09:00,A,2\n", columns=columns)

    assert (job.new, job.duplicates, job.flagged, project.feedback_events.count()) == (0, 1, 1, 2)
    assert project.feedback_events.first().record.metadata == {"session": "s1"}


def test_another_kind_of_file_is_not_read_as_the_daily_source(project, lead):
    source = project.feedback_sources.create(name="daily", mapping={"columns": {"query": "问题", "rating": "评分"}})

    def source_of(text):
        form = {"file": SimpleUploadedFile("day.csv", text.encode()), "source": source.pk}
        client_for(lead).post(reverse("feedback:imports", args=[project.slug]), form)
        return project.feedback_imports.latest("pk").source

    assert source_of("问题,星级\nA,2\n") == source
    assert source_of("query,rating\nA,2\n") is None


def test_row_numbers_as_ids_do_not_overwrite_the_day_before(project, load):
    header = "id,query,timestamp,retry_count\n"
    load(f"{header}1,Where is my parcel?,2026-05-01,5\n2,Cancel my pln,2026-05-01,5")
    job = load(f"{header}1,What are your hours?,2026-05-02,0\n2,Cancel my plan,2026-05-01,5")
    assert counts(job, ["new", "duplicates", "rejected"]) == {"new": 1, "duplicates": 1, "rejected": []}
    queries = [row["query"] for row in exported(project).values()]
    assert queries == ["Where is my parcel?", "Cancel my plan", "What are your hours?"]


def test_an_id_that_is_no_row_number_is_not_given_to_another_question(load):
    load("id,query,timestamp\nk7,Where is my parcel?,2026-05-01\n")
    assert "k7 is already used" in str(
        load("id,query,timestamp\nk7,Your hours?,2026-05-02\n").rejected_rows.get().reason
    )


def test_the_usual_chinese_headers_need_no_mapping(project, load):
    load("五月反馈\n编号,时间,问题,回答,重试次数,停留时间,是否完成,评分,备注\n1,2026/5/1,退款呢,不知道,3,1,否,2,太慢")
    [row] = exported(project).values()
    assert (row["query"], row["comment"], len(row["reasons"])) == ("退款呢", "太慢", 4)


def test_a_second_column_that_could_be_the_field_is_kept_beside_it(project, load):
    load("query,rating,评价,备注,评论\nA,,很慢,已回访,太差")
    [row] = exported(project).values()
    assert (row["comment"], row["metadata"]) == ("太差", {"评价": "很慢", "备注": "已回访"})


@pytest.mark.parametrize("trace_first", [True, False])
@pytest.mark.parametrize(
    ("stored", "named", "links"), [("ab" * 16, "AB" * 16, True), ("AB" * 16, "ab" * 16, True), ("tx", "TX", False)]
)
def test_a_hexadecimal_trace_id_links_in_either_case(project, load, trace_first, stored, named, links):
    trace = Trace.of(project, TraceRecord(trace_id=stored, input="Where?"))
    if trace_first:
        trace.save()
    load([{"id": "a", "trace_id": named, "rating": "down"}])
    trace.save()
    events.link_late_traces()
    assert (exported(project)["a"]["trace_id"] == stored) == project.cases.exists() == links


@pytest.mark.parametrize(
    ("again", "drafts"),
    [
        *((f"退款还没到,怎么办{end}", 0) for end in ("～", "…", "，", "？？", "。。。", " ~")),
        ("退款 还没到 ， 怎么办", 0),
        ("退款还没到、怎么办", 0),
        ("退款还没到,怎么查", 1),
    ],
)
def test_a_rejected_question_does_not_come_back_in_other_punctuation(project, load, again, drafts):
    load([{"id": "a", "query": "退款还没到,怎么办", "rating": 2}])
    project.cases.update(status="rejected")
    assert load([{"id": "b", "query": again, "rating": 2}]).cases_created == drafts
