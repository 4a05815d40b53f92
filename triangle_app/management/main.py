import atexit
import gc
import os
import sys

USAGE = """\
Triangle finds out which article-similarity model people agree with, and then serves that model.

  triangle serve       run the web app
  triangle demo        load a small corpus with published human ratings
  triangle corpus      import, list and export articles
  triangle model       train, import, inspect and tune models
  triangle study       create studies, hand out links and read results
  triangle recommend   list an article's nearest neighbours
  triangle rouge       score summaries
  triangle keyphrases  score ranked keyphrase lists
  triangle judge       test text metrics against people
  triangle people      invite admins and researchers
  triangle token       manage API tokens
  triangle backup      save everything in one file
  triangle restore     load such a file into an empty installation
  triangle worker      run a Celery worker

Add --help to any of them."""


def main() -> None:
    if sys.argv[1:] in ([], ["-h"], ["--help"], ["help"]):
        print(USAGE)
        return
    # Starting up makes many objects and no garbage, and collecting at exit frees nothing that exit would not.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    os.environ["DJANGO_SETTINGS_MODULE"] = "triangle_app.settings"
    from django.conf import settings
    from django.core.exceptions import ImproperlyConfigured
    from django.core.management import execute_from_command_line

    try:
        settings.INSTALLED_APPS  # noqa: B018 - reading one setting loads them all
    except ImproperlyConfigured as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"Cannot use {error.filename} ({error.strerror}). Set TRIANGLE_HOME to a folder that you can write.")
    execute_from_command_line(["triangle", *sys.argv[1:]])
