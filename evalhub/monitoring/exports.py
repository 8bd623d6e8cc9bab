"""Every export, for the API and the pages alike."""

from django.db.models import QuerySet
from django.http import StreamingHttpResponse

from evalhub.common.files import download
from evalhub.core.messages import UserError
from evalhub.core.tables.file_kinds import ExportKind, Format
from evalhub.models import Case, Project, Run
from evalhub.runs.exports import case_rows, result_columns, result_rows, trace_rows
from feedback.exports import feedback_rows
from reviews.exports import rating_rows
from reviews.side_by_side.files import preference_rows

KEY_COLUMNS = {
    "cases": ["case_id", "input"],
    "traces": ["case_id", "trial", "final_answer"],
    "ratings": ["case_id", "trial", "reviewer"],
    "preferences": ["case_id", "trial", "reviewer", "preferred"],
    "feedback": ["id", "query", "reasons"],
}


def export(
    project: Project,
    kind: ExportKind,
    format: Format,
    *,
    run: Run | None,
    suite: str = "",
    cases: QuerySet[Case] | None = None,
    base: Run | None = None,
) -> StreamingHttpResponse:
    withheld = 0
    match kind:
        case "cases":
            rows = case_rows(project, run, suite, cases)
        case "traces":
            rows = trace_rows(project, run)
        case "results":
            rows = result_rows(project, run)
        case "ratings":
            rows, withheld = rating_rows(project, run)
        case "preferences":
            rows, withheld = preference_rows(project, run, base)
        case "feedback" if run:
            raise UserError("export.run_has_no_feedback")
        case "feedback":
            rows = feedback_rows(project)
    header = result_columns((run or project).config) if kind == "results" else KEY_COLUMNS[kind]
    response = download(rows, kind, format, header)
    response["X-EvalHub-Withheld"] = withheld
    return response
