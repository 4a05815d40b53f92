from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect

from triangle_app.accounts.access import signed_in
from triangle_app.jobs.models import Job
from triangle_app.jobs.selectors import jobs_worth_showing
from triangle_app.jobs.services import AlreadyRetried, cancel_job, enqueue, retry_job
from triangle_app.web.responses import page_of


def start_job(request: HttpRequest, kind: str, title: str, arguments: dict[str, Any], **how: Any) -> HttpResponse:
    """Queue a job for the person who is signed in, and show its page. ``how`` is as for `enqueue`."""
    return redirect(enqueue(kind, title, arguments, owner=signed_in(request), **how))


def job_list(request: HttpRequest) -> HttpResponse:
    return render(request, "jobs/list.html", {"page": page_of(request, jobs_worth_showing())})


def job_page(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Job, pk=pk)
    polling = "HX-Request" in request.headers
    if job.result.get("redirect"):
        onward = job.next_url or job.result["url"]
        return HttpResponseClientRedirect(onward) if polling else redirect(onward)
    context = {"job": job, "admins_only": job.admins_only and not signed_in(request).is_admin}
    return render(request, "jobs/status.html" if polling else "jobs/job.html", context)


def _job_to_change(request: HttpRequest, pk: int) -> Job:
    job = get_object_or_404(Job, pk=pk)
    if job.admins_only and not signed_in(request).is_admin:
        raise PermissionDenied("Only admins can cancel or repeat this job. Ask one of them.")
    return job


@require_POST
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    job = _job_to_change(request, pk)
    if not cancel_job(job):
        messages.warning(request, f"“{job.title}” was not cancelled: it had already ended, or saved its change.")
    return redirect(job)


@require_POST
def retry(request: HttpRequest, pk: int) -> HttpResponse:
    job = _job_to_change(request, pk)
    try:
        return redirect(retry_job(job, owner=signed_in(request), answer=request.POST.get("answer", "")))
    except AlreadyRetried as refusal:
        messages.warning(request, str(refusal))
        job.refresh_from_db()
        return redirect("jobs:job", job.successor_id)
