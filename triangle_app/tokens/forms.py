from django import forms

from triangle_app.names import MAX_NAME


class TokenForm(forms.Form):
    name = forms.CharField(max_length=MAX_NAME, help_text="Say who will use it, such as “website”.")
    can_write = forms.BooleanField(
        label="It may also make changes",
        required=False,
        help_text="It can then send and withdraw articles, promote models, run studies and see evaluators' links.",
    )
