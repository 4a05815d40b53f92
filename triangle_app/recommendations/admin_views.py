"""The pages on which admins manage tokens and feeds."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from triangle_app.accounts.access import admin_required, signed_in
from triangle_app.corpora.selectors import visible_corpora
from triangle_app.jobs.services import enqueue
from triangle_app.recommendations import feeds, tokens
from triangle_app.recommendations.forms import FeedForm, TokenForm
from triangle_app.recommendations.models import Feed, Token
from triangle_app.web.forms import refusals_shown_on
from triangle_app.web.responses import render_form


@admin_required
@never_cache
def token_list(request: HttpRequest) -> HttpResponse:
    form, secret = TokenForm(request.POST or None), None
    if form.is_valid():
        with refusals_shown_on(form):
            secret = tokens.create_token(**form.cleaned_data, who=signed_in(request).username)
            form = TokenForm()
    return render_form(request, "recommendations/tokens.html", form, secret=secret, tokens=Token.objects.all())


@admin_required
@require_POST
def revoke_token(request: HttpRequest, pk: int) -> HttpResponse:
    token = get_object_or_404(Token, pk=pk)
    tokens.revoke_token(token)
    messages.success(request, f"The token “{token.name}” no longer works.")
    return redirect("recommendations:tokens")


@admin_required
def feed_list(request: HttpRequest) -> HttpResponse:
    form = FeedForm(request.POST or None, initial={"corpus": request.GET.get("corpus")})
    if form.is_valid():
        with refusals_shown_on(form):
            feeds.add_feed(**form.cleaned_data)
            messages.success(request, "The feed is saved, and will be polled in a moment.")
            return redirect("recommendations:feeds")
    listed = Feed.objects.select_related("corpus")
    return render_form(request, "recommendations/feeds.html", form, feeds=listed, can_add=visible_corpora().exists())


@admin_required
@require_POST
def poll_feed(request: HttpRequest, pk: int) -> HttpResponse:
    feed = get_object_or_404(Feed, pk=pk)
    title, owner = f"Poll a feed of {feed.corpus.name}", signed_in(request)
    return redirect(enqueue("recommendations.poll_feed", title, {"feed_id": pk}, owner=owner, admins_only=True))


@admin_required
@require_POST
def remove_feed(request: HttpRequest, pk: int) -> HttpResponse:
    feeds.remove_feed(get_object_or_404(Feed, pk=pk))
    messages.success(request, "The feed is no longer polled. Its articles stay in the corpus.")
    return redirect("recommendations:feeds")
