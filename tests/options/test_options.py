from argparse import ArgumentParser
from dataclasses import dataclass

import pytest
from django import forms
from pydantic import ValidationError

from evaluation.errors import OptionRefusal
from evaluation.options import Options, option
from triangle_app.api.shapes import request_model
from triangle_app.options.arguments import add_options, advice, given_options
from triangle_app.options.forms import Lines, OptionsForm
from triangle_app.web.forms import EditForm, refusals_shown_on


@dataclass(frozen=True, kw_only=True)
class Tea(Options):
    leaf: str = option("black", "Leaf", choices=lambda: {"black": "Black", "green": "Green"})
    milk: bool = option(False, "Milk", when={"leaf": ["black"]})
    fat: float = option(0.02, "Fat", limits=(0, 0.3), percent=True, when={"milk": [True]})
    cups: int | None = option(None, "Cups", limits=(1, 9))
    guests: tuple[str, ...] = option((), "Guests", limits=(0, 2))


class TeaForm(OptionsForm):
    schemas = (Tea,)


def test_a_form_a_command_and_a_request_give_the_same_options():
    form = TeaForm({"leaf": "black", "milk": "on", "fat": "10", "cups": "3", "guests": "a\r\nb"})
    parser = ArgumentParser()
    add_options(parser, Tea)
    typed = given_options(parser.parse_args(["--milk", "--fat", "10", "--cups", "3", "--guests", "a, b"]), Tea)
    sent = request_model("Body", Tea)(milk=True, fat=0.1, cups=3, guests=["a", "b"]).model_dump(exclude_unset=True)
    assert form.is_valid()
    assert Tea(**form.values()) == Tea(**typed) == Tea(**sent) == Tea(milk=True, fat=0.1, cups=3, guests=["a", "b"])
    assert "Default: 2." in parser.format_help()


@pytest.mark.parametrize(
    "values",
    [
        {"leaf": "red"},
        {"cups": 0},
        {"cups": 1.5},
        {"cups": True},
        {"guests": "ab"},
        {"guests": ["a"] * 3},
        {"fat": 0.1},
    ],
)
def test_a_refusal_names_its_option(values):
    with pytest.raises(OptionRefusal) as refusal:
        Tea(**values)
    assert [refusal.value.option] == list(values)
    assert advice(refusal.value) == f"The option is --{refusal.value.option}."


def test_a_request_refuses_unknown_fields_and_numbers_out_of_range():
    for values in ({"cupz": 1}, {"cups": 10}, {"leaf": "red"}):
        with pytest.raises(ValidationError):
            request_model("Body", Tea)(**values)


@pytest.mark.parametrize("fat", ["10", "99", "much"])
def test_hidden_fields_neither_count_nor_block_a_form(fat):
    form = TeaForm({"leaf": "green", "milk": "on", "fat": fat})
    assert form.is_valid()
    assert Tea(**form.values()) == Tea(leaf="green", guests=[])


def test_a_page_shows_a_refusal_beside_its_control():
    form = TeaForm({})
    assert form.is_valid()
    with refusals_shown_on(form):
        raise OptionRefusal("Too few.", "cups")
    assert form.errors == {"cups": ["Too few."]}


class Note(EditForm):
    text = forms.CharField()
    tags = Lines()
    urgent = forms.BooleanField(required=False)


OPENED = {"text": "One\nTwo", "tags": ["a"], "urgent": False}


def sent_back(**edits):
    return {"seen": Note(initial=OPENED)["seen"].value(), "text": "One\r\nTwo", "tags": "a"} | edits


def test_a_stale_page_saves_only_what_its_user_changed():
    form = Note(sent_back(tags="a\r\nb"), initial=OPENED | {"text": "Theirs", "urgent": True})
    assert form.is_valid()
    assert form.changes() == {"tags": ["a", "b"]}


def test_two_edits_of_one_field_conflict_until_the_second_is_confirmed():
    now = OPENED | {"text": "Theirs", "urgent": True}
    form = Note(sent_back(text="Mine"), initial=now)
    assert "“Theirs”" in form.errors["text"][0]
    again = Note(sent_back(text="Mine", seen=form["seen"].value()), initial=now)
    assert again.is_valid()
    assert again.changes() == {"text": "Mine"}
