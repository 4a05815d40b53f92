from collections.abc import Iterable
from typing import Any

from django import forms
from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.utils.http import content_disposition_header


def render_form(request: HttpRequest, template: str, form: forms.BaseForm, **context: Any) -> HttpResponse:
    return render(request, template, {"form": form, **context}, status=400 if form.errors else 200)


def whole_number(text: str | None) -> int | None:
    """From a request. None unless it is one that a database can hold."""
    return int(text) if text and text.isdecimal() and len(text) < 16 else None


def page_of(request: HttpRequest, rows: Any, size: int = 50) -> "Page[Any]":
    return Paginator(rows, size).get_page(request.GET.get("page"))


def download(
    chunks: Iterable[bytes], filename: str, content_type: str = "text/csv; charset=utf-8"
) -> StreamingHttpResponse:
    disposition = content_disposition_header(True, filename)
    return StreamingHttpResponse(chunks, content_type=content_type, headers={"Content-Disposition": disposition})
