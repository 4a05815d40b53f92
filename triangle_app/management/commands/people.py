from typing import Annotated

from triangle_app.accounts import services
from triangle_app.accounts.models import Role, User
from triangle_app.management.base import TriangleCommand
from triangle_app.management.output import Output
from triangle_app.management.signatures import Argument
from triangle_app.tables import Table

RoleName = Annotated[str, Argument(choices=Role.values)]


class Command(TriangleCommand):
    help = "Invite and manage admins and researchers."

    def list_(self) -> Output:
        """List everybody who has an account."""
        people = list(User.objects.order_by("username").values("username", "role", "email", "is_active"))
        rows = [list(person.values()) for person in people]
        return Output({"people": people}, Table(["Name", "Role", "E-mail", "Active"], rows))

    def invite(self, *, role: RoleName = Role.RESEARCHER) -> Output:
        """Print a link that creates one account."""
        link = services.invite(role=role)
        return Output({"url": link}, link)

    def reset(self, username: str) -> Output:
        """Print a link that sets a new password."""
        user = services.user_named(username)
        link = services.invite(role=user.role, user=user)
        return Output({"url": link}, link)

    def change(self, username: str, *, role: RoleName = "", suspend: bool = False, restore: bool = False) -> Output:
        """Change somebody's role, or suspend or restore their account."""
        user = services.user_named(username)
        services.change_person(user, role=role, is_active=False if suspend else restore or None)
        sentence = f"{user.username} is {user.role if user.is_active else 'suspended'} now."
        return Output({"username": user.username, "role": user.role, "is_active": user.is_active}, sentence)
