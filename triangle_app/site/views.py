from django.contrib.auth.decorators import login_not_required
from django.core.files.storage import default_storage
from django.db import connection
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from evaluation.errors import Refusal
from triangle_app.accounts.access import admin_required, signed_in
from triangle_app.corpora.selectors import visible_corpora
from triangle_app.jobs.models import Job
from triangle_app.jobs.selectors import active_jobs
from triangle_app.jobs.views import start_job
from triangle_app.site.backups import work_held
from triangle_app.spaces.selectors import ready_spaces
from triangle_app.storage import save_upload
from triangle_app.studies.selectors import visible_studies


def home(request: HttpRequest) -> HttpResponse:
    context = {
        "corpora": list(visible_corpora()[:8]),
        "corpus_count": visible_corpora().count(),
        "study_count": visible_studies().count(),
        "model_count": ready_spaces().count(),
        "studies": list(visible_studies()[:8]),
        "jobs": active_jobs().filter(quick=False)[:5],
    }
    return render(request, "site/home.html", context)


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    return HttpResponse("ok", content_type="text/plain")


@require_POST
def demo(request: HttpRequest) -> HttpResponse:
    owner = signed_in(request)
    return start_job(request, "site.demo", "Load the demo", {"owner": owner.pk}, key="demo")


@admin_required
def backups(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        return start_job(request, "site.backup", "Make a backup", {}, key="backup", admins_only=True)
    made = Job.objects.filter(kind="site.backup", state=Job.State.DONE, from_command=False).order_by("-pk")[:10]
    kept = [job for job in made if default_storage.exists(job.result["key"])]
    return render(request, "site/backups.html", {"backups": kept, "held": work_held()})


@admin_required
def download_backup(request: HttpRequest, pk: int) -> HttpResponseBase:
    stored = get_object_or_404(Job, pk=pk, kind="site.backup", state=Job.State.DONE, from_command=False).result
    if not default_storage.exists(stored["key"]):
        raise Http404
    return FileResponse(default_storage.open(stored["key"]), as_attachment=True, filename=stored["name"])


@admin_required
@require_POST
def restore(request: HttpRequest) -> HttpResponse:
    if not (file := request.FILES.get("file")):
        raise Refusal("No file was sent. Go back and choose a backup.")
    arguments = {"file": save_upload(file)}
    return start_job(request, "site.restore", "Restore a backup", arguments, admins_only=True)
