"""Uploads, their previews, and the sources that they become."""

from pathlib import PurePath
from typing import Any

from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from evalhub.common.access import ProjectRequest, project_view
from evalhub.common.conflicts import locked
from evalhub.common.files import download, upload_of
from evalhub.common.names import first_free
from evalhub.common.pages import page_of, posted, user_errors_on
from evalhub.core.tables.rows import Upload
from evalhub.models import Role
from feedback import folders, importing, uploads
from feedback.exports import rejected_rows
from feedback.forms import COLUMNS, MappingForm, SourceForm, UploadForm
from feedback.models import FeedbackImport, Source
from feedback.parsing.rejected import ADDED_COLUMNS
from feedback.sources import missing_days, recognise_source, share_of_columns
from feedback.uploads import preview_of, proposal_for

Status = FeedbackImport.Status


@project_view(Role.LEAD)
def imports(request: ProjectRequest) -> HttpResponse:
    project = request.project
    form = UploadForm(project, posted(request), request.FILES or None)
    if form.is_valid():
        with user_errors_on(form):
            upload = upload_of(form.cleaned_data["file"], form.cleaned_data["encoding"], project.config.region)
            return redirect(uploads.hold_for_preview(project, upload, _source_for(request, form, upload)))
    jobs = project.feedback_imports.select_related("source").defer("config").order_by("-created_at")
    missing = missing_days(project)
    sources = [(source, missing.get(source)) for source in project.feedback_sources.all()]
    return render(request, "feedback/imports.html", {"form": form, "sources": sources, "page": page_of(request, jobs)})


@project_view(Role.LEAD)
def one_import(request: ProjectRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(request.project.feedback_imports, pk=pk)
    if job.status != Status.PREVIEW:
        return render(request, "feedback/import.html", {"job": job, "page": page_of(request, job.rejected_rows.all())})
    if "discard" not in request.POST:
        with user_errors_on(request):
            return _preview(request, job)
    uploads.discard_previews(request.project.feedback_imports.filter(pk=pk))
    return redirect("feedback:imports", request.project.slug)


@require_POST
@project_view(Role.LEAD)
def undo(request: ProjectRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(request.project.feedback_imports, pk=pk)
    with user_errors_on(request):
        importing.undo_import(job)
    return redirect(job)


@project_view(Role.LEAD)
def rejected(request: ProjectRequest, pk: int) -> HttpResponseBase:
    job = get_object_or_404(request.project.feedback_imports, pk=pk)
    return download(rejected_rows(job), "rejected", "csv", ADDED_COLUMNS)


@project_view(Role.LEAD)
@locked
def one_source(request: ProjectRequest, pk: int) -> HttpResponse:
    source = get_object_or_404(request.project.feedback_sources, pk=pk)
    form = SourceForm(source, posted(request))
    form.fields["folder"].disabled = request.role < Role.ADMIN
    if form.is_valid():
        with user_errors_on(form):
            if "folder" in form.changed_data:
                folders.watch(source, form.cleaned_data["folder"], request.user)
            Source.objects.filter(pk=pk).update(daily=form.cleaned_data["daily"], suite=form.cleaned_data["suite"])
            messages.success(request, _("Saved."))
            return redirect("feedback:imports", request.project.slug)
    columns = [(COLUMNS[name], column) for name, column in source.mapping.get("columns", {}).items() if column]
    context = {"source": source, "form": form, "columns": columns, "inbox": folders.inbox_of(request.project)}
    return render(request, "feedback/source.html", context)


def _source_for(request: ProjectRequest, form: UploadForm, upload: Upload) -> Source | None:
    """Another kind of file must not rewrite how the daily one is read."""
    if not (chosen := form.cleaned_data.get("source")):
        return recognise_source(request.project, upload)
    source = form.sources.get(chosen)
    if source and (share := share_of_columns(upload, source)) is not None and share < 0.5:
        text = _("This file does not have most of the columns of %(source)s, so it is read as a new source.")
        messages.info(request, text % {"source": source})
        return None
    return source


def _preview(request: ProjectRequest, job: FeedbackImport) -> HttpResponse:
    upload, mask = importing.stored_upload(job), request.project.masker
    proposal = proposal_for(upload, job.config)
    name = job.source.name if job.source else _free_name(request, proposal.preset or PurePath(job.file_name).stem)
    form = MappingForm(proposal, name, mask, request.POST)
    context: dict[str, Any] = {"job": job, "form": form, "preset": proposal.preset}
    if form.is_valid():
        with user_errors_on(form):
            config = job.config.overlaid({"feedback": form.mapping()})
            source = request.project.feedback_sources.filter(name=form.cleaned_data["source"]).first()
            context["preview"] = preview_of(upload, config, mask, source)
            if "import" in request.POST:
                uploads.confirm_preview(job, form.cleaned_data["source"], form.mapping(), request.POST.get("version"))
                return redirect(job)
    shown = None if "import" in request.POST else request.POST.get("version")  # after a conflict, Import goes ahead
    context["version"] = uploads.mapping_versions(request.project) if shown is None else shown
    return render(request, "feedback/preview.html", context)


def _free_name(request: ProjectRequest, wanted: str) -> str:
    """Never the default source: files that name no source would silently take this one's units."""
    stem = wanted[:90].rstrip("0123456789-_ .")
    return first_free("export" if stem in {"", Source.DEFAULT} else stem, request.project.feedback_sources.all())
