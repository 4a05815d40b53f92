from django.http import HttpRequest, HttpResponse
from django.shortcuts import render


def space_list(request: HttpRequest, pk: int = 0) -> HttpResponse:
    return render(request, "base.html")
