"""Fill an installation with a study of each protocol: `python -m tests.results.showcase [finish]`."""

import io
import os
import sys

import django

LONG_NAME = "a_model_with_a_name_that_is_far_longer_than_any_column_of_a_table_on_a_phone"


def triangle(*arguments):
    from django.core.management import call_command

    call_command(*map(str, arguments), stdout=io.StringIO())


def stock():
    from django.conf import settings

    from tests.results import crowd
    from tests.support import news
    from triangle_app.studies.selectors import study_named
    from triangle_app.studies.services import set_exclusion

    home = settings.TRIANGLE_HOME
    triangle("corpus", "import", "news", news.write_jsonl(home / "news.jsonl", news.articles()))
    for name, noise in (("sharp", 0), ("rough", 0.9)):
        crowd.import_model(triangle, home, name, noise)

    def create(name, *options):
        triangle("study", "create", name, "--corpus", "news", "--models", "sharp,rough", *options)
        return study_named(name)

    study = create("triplets", "--design", "contested", "--questions", 24, "--evaluators", 12)
    hasty, *others = study.evaluators.all()
    study.evaluators.filter(pk__in=[person.pk for person in others[:5]]).update(group="Subeditors")
    crowd.answer(study, lambda *_: {"skip": "broken", "note": "The second article is cut short."}, limit=1)
    crowd.answer(study, crowd.click_left, people=[hasty])
    crowd.answer(study, crowd.choose_nearer, limit=200)
    set_exclusion(hasty, True, "Clicked through without reading.")

    crowd.answer(create("pairs", "--protocol", "odd-one-out", "--evaluators", 24), crowd.spot_odd_text)
    crowd.answer(create("trios", "--protocol", "odd-of-three"), crowd.spot_odd_article)
    study = create("ratings", "--protocol", "rating", "--evaluators", 8)
    crowd.answer(study, crowd.rate_carelessly, people=[study.evaluators.first()])
    crowd.answer(study, crowd.rate)

    crowd.import_model(triangle, home, LONG_NAME, 0.6, seed=2)
    race = ["--design", "head-to-head", "--baseline", "rough", "--questions", 20, "--evaluators", 12]
    crowd.answer(create("links", *race, "--models", f"sharp,rough,{LONG_NAME}"), crowd.choose_link)


def finish():
    from tests.results import crowd
    from triangle_app.studies.selectors import study_named

    crowd.answer(study_named("triplets"), crowd.choose_nearer)


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "triangle_app.settings"
    django.setup()
    finish() if sys.argv[1:] == ["finish"] else stock()
