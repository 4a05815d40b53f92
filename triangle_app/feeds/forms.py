from django import forms

from triangle_app.corpora.selectors import visible_corpora
from triangle_app.feeds import services
from triangle_app.web.forms import ByName


class FeedForm(forms.Form):
    corpus = ByName(visible_corpora(), label="Add its articles to", empty_label=None)
    url = forms.CharField(label="Address of an RSS or Atom feed", widget=forms.URLInput)
    minutes = forms.IntegerField(
        label="Minutes between polls", initial=services.USUAL_MINUTES, min_value=1, max_value=services.MOST_MINUTES
    )
