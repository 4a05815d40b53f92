import hashlib
import secrets

from evaluation.errors import Refusal
from triangle_app.database import interactive_transaction
from triangle_app.names import clean_name, named
from triangle_app.tokens.models import Token

# Lets a secret scanner, or a person, tell what a leaked key opens.
PREFIX = "triangle_"


def digest_of(secret: str) -> str:
    """A fast hash is enough, because the secret is 256 random bits and no guess will find it."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create_token(name: str, *, can_write: bool, who: str) -> str:
    """Returns the secret, which cannot be had again."""
    name, secret = clean_name(name, "token"), PREFIX + secrets.token_urlsafe(32)
    with interactive_transaction():
        fields = {"digest": digest_of(secret), "can_write": can_write, "created_by": who}
        _, created = Token.objects.get_or_create(name=name, defaults=fields)
    if not created:
        raise Refusal(f"There is already a token named “{name}”. Choose another name, or revoke that one first.")
    return secret


def token_named(name: str) -> Token:
    return named(Token.objects.all(), name, "token")


def token_for(secret: str) -> Token | None:
    return Token.objects.filter(digest=digest_of(secret)).first()


def revoke_token(token: Token) -> None:
    with interactive_transaction():
        token.delete()
