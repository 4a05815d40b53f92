import secrets

from evaluation.errors import Refusal
from triangle_app.accounts.services import hash_key
from triangle_app.database import fetch_rows, interactive_transaction
from triangle_app.names import clean_name
from triangle_app.tokens.models import Token

# Lets a secret scanner, or a person, tell what a leaked key opens.
PREFIX = "triangle_"


def create_token(name: str, *, can_write: bool, who: str) -> str:
    """Returns the secret, which cannot be had again."""
    name, secret = clean_name(name, "token"), PREFIX + secrets.token_urlsafe(32)
    with interactive_transaction():
        fields = {"digest": hash_key(secret), "can_write": can_write, "created_by": who}
        _, created = Token.objects.get_or_create(name=name, defaults=fields)
    if not created:
        raise Refusal(f"There is already a token named “{name}”. Choose another name, or revoke that one first.")
    return secret


def token_for(secret: str) -> Token | None:
    """In SQL, because a query set would make a request for recommendations take half as long again."""
    digest = hash_key(secret)
    rows = fetch_rows(f"SELECT id, name, can_write FROM {Token._meta.db_table} WHERE digest = %s", [digest])
    return next((Token(pk=pk, name=name, digest=digest, can_write=bool(write)) for pk, name, write in rows), None)


def revoke_token(token: Token) -> None:
    with interactive_transaction():
        token.delete()
