"""The list of alerts, for leads, and their destinations, which only an admin changes."""

from urllib.parse import urlsplit

from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import get_language
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from evalhub.alerts.channels import CHANNELS
from evalhub.alerts.delivery import send_again, send_test
from evalhub.alerts.destinations import save_destination
from evalhub.alerts.raising import dismiss_alert, open_alerts
from evalhub.common.access import ProjectRequest, project_view
from evalhub.common.conflicts import locked
from evalhub.common.pages import page_of, posted, redirect_to_next, site_url, user_errors_on
from evalhub.models import Role, Run
from evalhub.models.alerts import Destination
from evalhub.web.destination_form import DestinationForm
from reviews.blindness import failing_cases_in, note_cases_shown

LOOPBACK = {"localhost", "127.0.0.1", "::1"}


@project_view(Role.LEAD)
def alerts(request: ProjectRequest) -> HttpResponse:
    project = request.project
    tab = "all" if request.GET.get("show") == "all" else "open"
    listed = project.alerts.all() if tab == "all" else open_alerts(project)
    page = page_of(request, listed.prefetch_related("deliveries__destination"), size=25)
    runs = project.runs.exclude(kind=Run.Kind.WATCH)
    named = [(failing_cases_in(alert.evidence), runs.filter(created_at__lte=alert.created_at)) for alert in page]
    note_cases_shown(request, named)
    context = {
        "tab": tab,
        "page": page,
        "open_count": open_alerts(project).count(),
        "destinations": project.destinations.all(),
    }
    return render(request, "alerts/list.html", context)


@require_POST
@project_view(Role.LEAD)
def dismiss(request: ProjectRequest, pk: int) -> HttpResponse:
    dismiss_alert(get_object_or_404(request.project.alerts, pk=pk))
    return redirect_to_next(request, "alerts", request.project.slug)


@require_POST
@project_view(Role.LEAD)
def resend(request: ProjectRequest, pk: int) -> HttpResponse:
    send_again(get_object_or_404(request.project.alerts, pk=pk))
    messages.success(request, _("The alert is waiting to be sent again."))
    return redirect_to_next(request, "alerts", request.project.slug)


@project_view(Role.LEAD)
def destinations(request: ProjectRequest) -> HttpResponse:
    listed = request.project.destinations.all()
    labels = {service: channel.label for service, channel in CHANNELS.items()}
    context = {
        "destinations": [(each, labels.get(each.service, each.service)) for each in listed],
        "services": labels.items(),
        "links_are_local": not settings.PUBLIC_URL and any(urlsplit(d.site_url).hostname in LOOPBACK for d in listed),
    }
    return render(request, "alerts/destinations.html", context)


@project_view(Role.ADMIN)
def add_destination(request: ProjectRequest, service: str) -> HttpResponse:
    if service not in CHANNELS:
        raise Http404
    name, language = str(CHANNELS[service].label), get_language() or settings.LANGUAGE_CODE
    return _edit(request, Destination(project=request.project, service=service, name=name, language=language))


@project_view(Role.ADMIN)
@locked
def edit_destination(request: ProjectRequest, pk: int) -> HttpResponse:
    return _edit(request, get_object_or_404(request.project.destinations, pk=pk))


@require_POST
@project_view(Role.ADMIN)
def try_destination(request: ProjectRequest, pk: int) -> HttpResponse:
    destination = get_object_or_404(request.project.destinations, pk=pk)
    with user_errors_on(request):
        if failure := send_test(destination):
            facts = {"name": destination, "cause": failure.message}
            messages.error(request, _("The test message could not be delivered to %(name)s. %(cause)s") % facts)
        else:
            messages.success(
                request, _("The test message was sent. Check that it arrived in %(name)s.") % {"name": destination}
            )
    return redirect("destinations", request.project.slug)


@require_POST
@project_view(Role.ADMIN)
@locked
def remove_destination(request: ProjectRequest, pk: int) -> HttpResponse:
    destination = get_object_or_404(request.project.destinations, pk=pk)
    with user_errors_on(request):
        DestinationForm(request.POST, destination).check_unchanged()
        destination.delete()
        messages.success(request, _("The destination was removed."))
    return redirect("destinations", request.project.slug)


@never_cache
def _edit(request: ProjectRequest, destination: Destination) -> HttpResponse:
    form = DestinationForm(posted(request), destination)
    if form.is_valid():
        with user_errors_on(form):
            save_destination(destination, site_url=site_url(request), **form.cleaned_data)
            messages.success(request, _("Saved. Send a test message to check that the destination works."))
            return redirect("destinations", request.project.slug)
    context = {"form": form, "destination": destination, "channel": CHANNELS[destination.service]}
    return render(request, "alerts/destination.html", context)
