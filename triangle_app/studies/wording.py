"""Every word of the questionnaire, so that a study can replace any of them, in any language."""

import re
from collections.abc import Mapping

from evaluation.errors import Refusal
from triangle_app.studies.models import Study
from triangle_app.studies.protocols import PROTOCOLS, protocol_of
from triangle_app.studies.recipe import recipe_of
from triangle_app.studies.services import changing

MAX_LENGTH = 20_000
RIGHT_TO_LEFT = {"ar", "ckb", "dv", "fa", "he", "ps", "sd", "ug", "ur", "yi"}

# key: (what the editor calls it, the default)
PHRASES = {
    "language": ("Language code, such as en, fr or ar", "en"),
    "title": ("Title", "Which articles belong together?"),
    "welcome": (
        "Welcome",
        "You will see an article, and then two more. Choose the one that is more like the first. "
        "There are no right answers: go by your own judgement.",
    ),
    "consent": (
        "Consent",
        "Taking part is up to you, and you can stop at any time. The people who run this study will see your answers "
        "and how long each took. You can ask them for a copy, or to erase them.",
    ),
    "start": ("Button that agrees and starts", "I agree: start"),
    "counter": ("Counter", "Question {number} of {total}"),
    "prompt": ("The question", "Which is more like this article: A or B?"),
    "anchor": ("Label of the first text", "The article"),
    "candidate": ("Label of a candidate", "Article {label}"),
    "choose": ("Button that chooses", "{label} is closer"),
    "keys": ("Hint about keys", "You can also press A or B, or 1 or 2."),
    "next_text": ("Link to the next text, when they come one at a time", "Next"),
    "rating": ("Label of a rating", "How similar is {label} to the reference?"),
    "lowest": ("Low end of the scale", "0: unrelated"),
    "highest": ("High end of the scale", "100: identical"),
    "save": ("Button that saves ratings", "Save and go on"),
    "unsure": ("“Can't tell” button", "Can't tell"),
    "neither": ("“Neither” button", "Neither is related"),
    "whole": ("Link that shows a whole article", "Read the whole article"),
    "withdrawn": ("In place of a withdrawn article", "One of this question's articles is not available."),
    "go_on": ("Button that passes that question", "Go on"),
    "incomplete": ("When an answer is incomplete", "That answer was not complete, so it was not saved. Try again."),
    "report": ("Reporting a broken question", "Something is wrong with this question"),
    "report_note": ("Label of the report", "What is wrong?"),
    "report_send": ("Button that reports", "Report it and go on"),
    "thanks_title": ("Title of the last page", "Thank you"),
    "thanks": ("Last page", "All your answers are saved. You can close this page."),
    "code": ("Label of the completion code", "Your completion code"),
    "leave": ("Link back to the crowd platform", "Finish"),
    "not_open": ("Before launch", "This study has not opened yet. Keep the link, and try again later."),
    "closed": (
        "After closing",
        "This study has closed and takes no more answers. Those that you gave before it closed are saved. "
        "To go on, ask the person who sent you the link to reopen it.",
    ),
    "full": ("When the open link is full", "All the places in this study are taken. Thank you for offering."),
    "busy": (
        "When it is full, but somebody has yet to finish",
        "All the places in this study are taken at the moment. One may come free, so please try again in five minutes.",
    ),
    "no_participant": (
        "When the platform left out the participant's id",
        "The participant id in this link was not filled in. Open the study from your platform's page.",
    ),
    "no_question": (
        "When an answer fits no question",
        "That answer names none of your questions, so it was not saved. Open your link again.",
    ),
    "too_often": (
        "When a link is used too often",
        "This link was used too often in the last minute, so this was not saved. Wait, then reload.",
    ),
    "failed": (
        "When the server fails",
        "The server has a fault, so this was not saved. Wait a moment, then reload this page.",
    ),
    "mail_subject": ("Subject of the invitation", "Would you compare some articles for us?"),
    "mail": (
        "Invitation",
        "We are finding out which articles readers think belong together, and would value your judgement. "
        "There are {total} questions, and you can stop and come back.\n\n{link}\n\n"
        "This link is yours alone, so please do not pass it on.",
    ),
    "reminder": (
        "Reminder",
        "You have {left} questions left in our study. Your link picks up where you were:\n\n{link}",
    ),
}

MATERIALS: dict[str, dict[str, str]] = {
    Study.Material.SUMMARIES: {
        "title": "Which summary is better?",
        "welcome": "You will see a text and two summaries of it. Choose the better summary.",
        "prompt": "Which is the better summary of this text: A or B?",
        "anchor": "The text",
        "candidate": "Summary {label}",
        "choose": "{label} is better",
    },
    Study.Material.KEYPHRASES: {
        "title": "Which keyphrases are better?",
        "welcome": "You will see a text and two ranked lists of keyphrases. Choose the better list.",
        "prompt": "Which list describes this text better: A or B?",
        "anchor": "The text",
        "candidate": "List {label}",
        "choose": "{label} is better",
    },
}
_DEFAULTS = {key: default for key, (_, default) in PHRASES.items()}
_AFTERWORD = "\n\nThere are {total} questions. Each answer is saved at once, so you can stop and come back later."
NEEDED = {"candidate": "{label}", "choose": "{label}", "rating": "{label}", "mail": "{link}", "reminder": "{link}"}


def default_wording(study: Study) -> dict[str, str]:
    words = {**_DEFAULTS, **protocol_of(study).phrases, **MATERIALS.get(study.material, {})}
    return words | {"welcome": words["welcome"] + _AFTERWORD}


def wording_of(study: Study) -> dict[str, str]:
    words = default_wording(study) | study.wording
    words["direction"] = "rtl" if words["language"].split("-")[0].lower() in RIGHT_TO_LEFT else "ltr"
    return words


def words_for(study: Study, total: int | None = None) -> dict[str, str]:
    """The wording with ``{total}`` filled in: by default, with the number of screens that a new place has."""
    if total is None:
        recipe = recipe_of(study)
        total = recipe.each + recipe.repeats + recipe.attention_checks
    return {key: phrase.replace("{total}", str(total)) for key, phrase in wording_of(study).items()}


def keys_in_use(study: Study) -> list[str]:
    own, recipe = protocol_of(study).own_phrases, recipe_of(study)
    used = {key: key in own for protocol in PROTOCOLS.values() for key in protocol.own_phrases}
    used |= {"next_text": recipe.one_at_a_time, "unsure": recipe.allow_unsure, "whole": recipe.show == "lead"}
    return [key for key in PHRASES if used.get(key, True)]


def fill(phrase: str, **values: object) -> str:
    """Unlike str.format, this cannot reach Python objects' attributes, and stray braces are fine."""
    for name, value in values.items():
        phrase = phrase.replace(f"{{{name}}}", str(value))
    return phrase


def set_wording(study: Study, changes: Mapping[str, str]) -> None:
    """An empty phrase goes back to its default."""
    cleaned = {key: phrase.replace("\r\n", "\n").replace("\x00", "").strip() for key, phrase in changes.items()}
    for key, phrase in cleaned.items():
        if key not in PHRASES:
            raise Refusal(f"There is no phrase named “{key}”; choose from {', '.join(PHRASES)}.")
        if len(phrase) > MAX_LENGTH:
            raise Refusal(f"“{PHRASES[key][0]}” can have at most {MAX_LENGTH:,} characters. Shorten it.")
        if phrase and NEEDED.get(key, "") not in phrase:
            raise Refusal(f"“{PHRASES[key][0]}” must contain {NEEDED[key]}, which Triangle fills in. Put it back.")
    if cleaned.get("language") and not re.fullmatch(r"[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*", cleaned["language"]):
        raise Refusal("The language is a code such as en, fr, ar or pt-BR.")
    with changing(study):
        defaults = default_wording(study)
        study.wording = {
            key: phrase for key, phrase in (study.wording | cleaned).items() if phrase not in ("", defaults[key])
        }
