from typing import Annotated

from triangle_app.management.base import TriangleCommand, operator
from triangle_app.management.output import Output
from triangle_app.names import named
from triangle_app.tables import Table
from triangle_app.tokens import services
from triangle_app.tokens.models import Token


class Command(TriangleCommand):
    help = "Create and revoke the tokens that open the API."

    def create(self, name: str, *, write: Annotated[bool, "let it make changes too"] = False) -> Output:
        """Print a new token. It cannot be shown again."""
        secret = services.create_token(name, can_write=write, who=operator())
        return Output({"token": secret, "write": write}, secret)

    def list_(self) -> Output:
        """List the tokens, without their secrets."""
        found = [
            {"name": token.name, "write": token.can_write, "who": token.created_by, "when": token.created_at}
            for token in Token.objects.all()
        ]
        rows = [[row["name"], "read and write" if row["write"] else "read only", row["who"]] for row in found]
        return Output({"tokens": found}, Table(["Name", "Access", "Made by"], rows))

    def revoke(self, name: str) -> Output:
        """Stop a token from working, at once."""
        token = named(Token.objects.all(), name, "token")
        services.revoke_token(token)
        return Output({"revoked": token.name}, f"The token “{token.name}” no longer works.")
