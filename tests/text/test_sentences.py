import re
import unicodedata

from hypothesis import given, settings
from hypothesis import strategies as st

from evaluation.text.sentences import split_sentences

PIECES = [*'.!?…。؟"’») ', ". ", " ", "a", "É", "E\u0301", "q\u0301", "雨", "7", "'", "Mr", "mrs", "ST", "rain"]


def plainly_split(text):
    """The rule, written out one step at a time."""
    text = unicodedata.normalize("NFC", text.strip())
    cuts = [0]
    for boundary in re.finditer(r"([.!?…。！？।॥؟۔]+)[\"'”’»)\]」』]*", text):
        start = boundary.start()
        while start and (unicodedata.category(text[start - 1])[0] in "LNM" or text[start - 1] in "'’"):
            start -= 1
        word = text[start : boundary.start()]
        is_initial = len(word) == 1 and unicodedata.category(word) in ("Lu", "Ll")
        if boundary[1] == "." and (is_initial or word.lower() in ("mr", "mrs", "st")):
            continue
        if set(boundary[1]) - set(".!?…") or text[boundary.end() :][:1].isspace():
            cuts.append(boundary.end())
    return [text[start:end] for start, end in zip(cuts, [*cuts[1:], None], strict=True) if text[start:end]]


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.lists(st.sampled_from(PIECES), min_size=4, max_size=16).map("".join))
def test_the_pattern_follows_the_rule(text):
    assert [unicodedata.normalize("NFC", sentence) for sentence in split_sentences(text)] == plainly_split(text)
