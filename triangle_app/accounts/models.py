from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models
from django.utils import timezone


class Role(models.TextChoices):
    RESEARCHER = "researcher", "Researcher: trains models, designs studies and reads results"
    ADMIN = "admin", "Admin: also uploads corpora and manages people"


class User(AbstractBaseUser):
    """An admin or a researcher. Evaluators have no account."""

    username = models.CharField(max_length=150, unique=True, validators=[UnicodeUsernameValidator()])
    email = models.EmailField("e-mail address", blank=True, help_text="Optional. For news about your studies.")
    role = models.CharField(max_length=12, choices=Role, default=Role.RESEARCHER)
    is_active = models.BooleanField(default=True)
    # Rises when a suspension begins or ends, which ends every session from before.
    suspensions = models.PositiveIntegerField(default=0, db_default=0)

    objects = BaseUserManager["User"]()

    USERNAME_FIELD = "username"

    @property
    def is_admin(self) -> bool:
        return self.role == Role.ADMIN

    def get_session_auth_hash(self) -> str:
        return super().get_session_auth_hash() + (f"-{self.suspensions}" if self.suspensions else "")


class Invitation(models.Model):
    """A link that works once: it creates an account, or sets a new password for ``user``."""

    key_hash = models.CharField(max_length=64, unique=True)
    role = models.CharField(max_length=12, choices=Role)
    user = models.ForeignKey(User, null=True, on_delete=models.CASCADE, related_name="+")
    made_by = models.ForeignKey(User, null=True, on_delete=models.CASCADE, related_name="+")
    for_first_admin = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True)


class Submission(models.Model):
    """A form that a browser sent, kept so that sending it again changes nothing."""

    key = models.CharField(max_length=64, unique=True)
    browser = models.CharField(max_length=64, db_index=True)
    # Encrypted, and null until the first request has been answered.
    response = models.BinaryField(null=True)
    redirected = models.BooleanField(default=False)
    expires_at = models.DateTimeField(db_index=True)
