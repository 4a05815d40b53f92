from argparse import Namespace

from triangle_app.accounts import services
from triangle_app.accounts.models import Role, User
from triangle_app.management.base import TriangleCommand
from triangle_app.management.output import Output, Table


class Command(TriangleCommand):
    help = "Invite and manage admins and researchers."

    def declare(self) -> None:
        self.action("list", self.list, "List everybody who has an account.")
        invite = self.action("invite", self.invite, "Print a link that creates one account.")
        invite.add_argument("--role", choices=Role.values, default=Role.RESEARCHER)
        self.action("reset", self.reset, "Print a link that sets a new password.").add_argument("username")
        change = self.action("change", self.change, "Change somebody's role, or suspend or restore their account.")
        change.add_argument("username")
        change.add_argument("--role", choices=Role.values)
        change.add_argument("--suspend", dest="is_active", action="store_false", default=None)
        change.add_argument("--restore", dest="is_active", action="store_true", default=None)

    def list(self, args: Namespace) -> Output:
        people = list(User.objects.order_by("username").values("username", "role", "email", "is_active"))
        rows = [list(person.values()) for person in people]
        return Output({"people": people}, Table(["Name", "Role", "E-mail", "Active"], rows))

    def invite(self, args: Namespace) -> Output:
        link = services.invite(role=args.role)
        return Output({"url": link}, link)

    def reset(self, args: Namespace) -> Output:
        user = services.user_named(args.username)
        link = services.invite(role=user.role, user=user)
        return Output({"url": link}, link)

    def change(self, args: Namespace) -> Output:
        user = services.user_named(args.username)
        services.change_person(user, role=args.role, is_active=args.is_active)
        sentence = f"{user.username} is {user.role if user.is_active else 'suspended'} now."
        return Output({"username": user.username, "role": user.role, "is_active": user.is_active}, sentence)
