import hashlib
import secrets
from datetime import timedelta

from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils import timezone

from evaluation.errors import Refusal
from triangle_app.accounts.models import Invitation, Role, User
from triangle_app.addresses import site_url
from triangle_app.database import interactive_transaction
from triangle_app.names import get_or_refuse

INVITATION_LIFE = timedelta(days=7)
SPENT = (
    "This link has been used, has expired or is incomplete. Sign in if you have an account, "
    "or get a new link from an admin or from “triangle people invite”."
)


def hash_key(key: str) -> str:
    """Keys are long and random, so a fast hash is enough to make a stolen database useless."""
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()


def user_named(username: str) -> User:
    sentence = f"Nobody is named “{username}”; “triangle people list” shows who there is."
    return get_or_refuse(User.objects.all(), sentence, username=username)


def job_owner(pk: int | None) -> User | None:
    """Whoever a job's arguments name. A command has no owner."""
    return User.objects.filter(pk=pk).first() if pk else None


def invite(*, role: str, user: User | None = None, made_by: User | None = None, for_first_admin: bool = False) -> str:
    """Make a link that creates an account with this role, or sets a new password for ``user``."""
    key = secrets.token_urlsafe(24)
    if user and not user.is_active:
        raise Refusal(f"{user.username} is suspended, and could not sign in. Restore the account first.")
    with interactive_transaction():
        if made_by and made_by not in _admins().select_for_update():
            raise Refusal("You are no longer an admin, so no link was made.")
        Invitation.objects.create(
            key_hash=hash_key(key),
            role=role,
            user=user,
            made_by=made_by,
            for_first_admin=for_first_admin,
            expires_at=timezone.now() + INVITATION_LIFE,
        )
    return site_url() + reverse("accept_invitation", args=[key])


def _admins() -> QuerySet[User]:
    return User.objects.filter(role=Role.ADMIN, is_active=True).order_by("pk")


def first_admin_link() -> str | None:
    return None if _admins().exists() else invite(role=Role.ADMIN, for_first_admin=True)


def live_invitation(key: str) -> Invitation | None:
    return Invitation.objects.filter(key_hash=hash_key(key), used_at=None, expires_at__gt=timezone.now()).first()


def accept_invitation(invitation: Invitation, user: User) -> None:
    """Save the new or changed account, and spend the link."""
    unused = Invitation.objects.filter(used_at=None)
    with interactive_transaction():
        if not unused.filter(pk=invitation.pk).update(used_at=timezone.now()):
            raise Refusal(SPENT)
        if user.pk is None:
            user.role = invitation.role
        user.save(update_fields=["password"] if user.pk else None)
        unused.filter(user=user).delete()
        if user.is_admin:
            # Every start without an admin printed a link, and old logs must not let anybody in.
            unused.filter(for_first_admin=True).delete()


def change_person(user: User, *, role: str | None = None, is_active: bool | None = None) -> None:
    with interactive_transaction():
        admins = {admin.pk for admin in _admins().select_for_update()}
        user.refresh_from_db(from_queryset=User.objects.select_for_update())
        user.role = role or user.role
        if is_active is not None and is_active != user.is_active:
            user.is_active, user.suspensions = is_active, user.suspensions + 1
        unused = Invitation.objects.filter(used_at=None)
        if user.pk in admins and not (user.is_admin and user.is_active):
            if len(admins) == 1:
                raise Refusal(f"{user.username} is the only admin. Make somebody else an admin first.")
            # They may have kept a link that they made. One from a command names no maker, so it may be theirs too.
            unused.filter(Q(made_by=user) | Q(made_by=None)).delete()
        user.save(update_fields=["role", "is_active", "suspensions"])
        if not user.is_active:
            unused.filter(user=user).delete()
