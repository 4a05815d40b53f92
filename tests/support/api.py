"""Calling the API as a program with a token does."""

import json

from django.test import Client


class Caller:
    def __init__(self, token):
        self.client = Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {token}"} if token else {})

    def __call__(self, method, path, body=None, status=200):
        data = "" if body is None else body if isinstance(body, str) else json.dumps(body)
        response = self.client.generic(
            method, path if path.startswith("/") else f"/api/{path}", data, "application/json"
        )
        assert response.status_code == status, response.content
        return response.json()

    def ids(self, path, body=None):
        return [item["id"] for item in self("POST" if body else "GET", path, body)["recommendations"]]
