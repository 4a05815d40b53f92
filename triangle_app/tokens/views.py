from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from triangle_app.accounts.access import admin_required, signed_in
from triangle_app.names import MAX_NAME
from triangle_app.tokens import services
from triangle_app.tokens.models import Token
from triangle_app.web.forms import refusals_shown_on
from triangle_app.web.responses import render_form


class TokenForm(forms.Form):
    name = forms.CharField(max_length=MAX_NAME, help_text="Say who will use it, such as “website”.")
    can_write = forms.BooleanField(
        label="It may also make changes",
        required=False,
        help_text="It can then send and withdraw articles, promote models, run studies and see evaluators' links.",
    )


@admin_required
@never_cache
def token_list(request: HttpRequest) -> HttpResponse:
    form, secret = TokenForm(request.POST or None), None
    if form.is_valid():
        with refusals_shown_on(form):
            secret = services.create_token(**form.cleaned_data, who=signed_in(request).username)
            form = TokenForm()
    return render_form(request, "tokens/list.html", form, secret=secret, tokens=Token.objects.all())


@admin_required
@require_POST
def revoke_token(request: HttpRequest, pk: int) -> HttpResponse:
    if token := Token.objects.filter(pk=pk).first():
        services.revoke_token(token)
    messages.success(
        request, f"The token “{token.name}” no longer works." if token else "That token was already revoked."
    )
    return redirect("tokens:list")
