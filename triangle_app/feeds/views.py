from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from triangle_app.accounts.access import admin_required
from triangle_app.corpora.selectors import visible_corpora
from triangle_app.feeds import services
from triangle_app.feeds.models import Feed
from triangle_app.jobs.views import start_job
from triangle_app.web.forms import ByName, refusals_shown_on
from triangle_app.web.responses import render_form


class FeedForm(forms.Form):
    corpus = ByName(visible_corpora(), label="Add its articles to", empty_label=None)
    url = forms.CharField(label="Address of an RSS or Atom feed", widget=forms.URLInput)
    minutes = forms.IntegerField(
        label="Minutes between polls", initial=services.USUAL_MINUTES, min_value=1, max_value=services.MOST_MINUTES
    )


@admin_required
def feed_list(request: HttpRequest) -> HttpResponse:
    form = FeedForm(request.POST or None, initial={"corpus": request.GET.get("corpus")})
    if form.is_valid():
        with refusals_shown_on(form):
            services.add_feed(**form.cleaned_data)
            messages.success(request, "The feed is saved, and will be polled in a moment.")
            return redirect("feeds:list")
    listed = Feed.objects.select_related("corpus")
    return render_form(request, "feeds/list.html", form, feeds=listed, can_add=visible_corpora().exists())


@admin_required
@require_POST
def poll_feed(request: HttpRequest, pk: int) -> HttpResponse:
    feed = get_object_or_404(Feed, pk=pk)
    title = f"Poll a feed of {feed.corpus.name}"
    return start_job(request, "feeds.poll_feed", title, {"feed_id": pk}, admins_only=True)


@admin_required
@require_POST
def remove_feed(request: HttpRequest, pk: int) -> HttpResponse:
    if feed := Feed.objects.filter(pk=pk).first():
        services.remove_feed(feed)
    messages.success(request, "The feed is no longer polled. Its articles stay in the corpus.")
    return redirect("feeds:list")
