from django.http import StreamingHttpResponse
from ninja import Router

from evalhub.common.access import ApiRequest, run_or_404
from evalhub.core.tables.file_kinds import ExportKind, Format
from evalhub.monitoring.exports import export

router = Router(tags=["exports"])


@router.get("/exports/{kind}")
def export_rows(
    request: ApiRequest,
    kind: ExportKind,
    format: Format = "jsonl",
    run_id: int | None = None,
    suite: str = "",
    base_id: int | None = None,
) -> StreamingHttpResponse:
    """Export all rows, with no paging. `X-EvalHub-Withheld` counts ratings hidden until another reviewer has rated."""
    run = None if run_id is None else run_or_404(request.auth, run_id)
    base = None if base_id is None else run_or_404(request.auth, base_id)
    return export(request.auth, kind, format, run=run, suite=suite, base=base)
