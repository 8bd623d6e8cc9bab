"""The page on which the server's owner sees its queue, its processes and what failed."""

import shutil
from operator import itemgetter

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.db.models import Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from evalhub.models.operations import Process
from evalhub.monitoring.operations import MOST_SHOWN, RECENT, backlog, failures, open_runs


def operations(request: HttpRequest) -> HttpResponse:
    if not request.user.is_superuser:
        raise PermissionDenied
    processes = Process.objects.order_by("-seen_at")
    errors = [
        (error.at, error, process)
        for process in processes[:200]
        for error in process.errors
        if error.at > timezone.now() - RECENT
    ]
    context = {
        "workers": processes.alive().filter(role__in=[Process.Role.SERVER, Process.Role.WORKER]).count(),
        "ticking": processes.ticking().exists(),
        "ticked_at": processes.aggregate(latest=Max("ticked_at"))["latest"],
        "processes": processes.filter(stopped=False)[:50],
        "free_space": shutil.disk_usage(settings.HOME).free,
        "backlog": backlog(),
        "runs": open_runs(),
        "failures": failures(),
        "errors": sorted(errors, key=itemgetter(0), reverse=True)[:MOST_SHOWN],
        "at_present": timezone.now(),
    }
    return render(request, "operations/operations.html", context)
