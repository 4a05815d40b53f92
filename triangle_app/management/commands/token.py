from argparse import Namespace

from triangle_app.management.base import TriangleCommand
from triangle_app.management.commands._serving import operator
from triangle_app.management.output import Output, Table
from triangle_app.tokens import services
from triangle_app.tokens.models import Token


class Command(TriangleCommand):
    help = "Create and revoke the tokens that open the API."

    def declare(self) -> None:
        create = self.action("create", self.create, "Print a new token. It cannot be shown again.")
        create.add_argument("name")
        create.add_argument("--write", action="store_true", help="let it make changes too")
        self.action("list", self.list, "List the tokens, without their secrets.")
        self.action("revoke", self.revoke, "Stop a token from working, at once.").add_argument("name")

    def create(self, args: Namespace) -> Output:
        secret = services.create_token(args.name, can_write=args.write, who=operator())
        return Output({"token": secret, "write": args.write}, secret)

    def list(self, args: Namespace) -> Output:
        found = [
            {"name": token.name, "write": token.can_write, "who": token.created_by, "when": token.created_at}
            for token in Token.objects.all()
        ]
        rows = [[row["name"], "read and write" if row["write"] else "read only", row["who"]] for row in found]
        return Output({"tokens": found}, Table(["Name", "Access", "Made by"], rows))

    def revoke(self, args: Namespace) -> Output:
        token = services.token_named(args.name)
        services.revoke_token(token)
        return Output({"revoked": token.name}, f"The token “{token.name}” no longer works.")
