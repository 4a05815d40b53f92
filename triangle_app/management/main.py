import atexit
import gc
import io
import os
import sys

SUMMARY = "Triangle finds out which article-similarity model people agree with, and then serves that model."


def main() -> None:
    # Starting up makes many objects and no garbage, and collecting at exit frees nothing that exit would not.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # An ASCII locale must not turn finished work into a failure.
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
    if sys.argv[1:] in ([], ["-h"], ["--help"], ["help"]):
        print(usage())
    else:
        execute_from_command_line(["triangle", *sys.argv[1:]])


def usage() -> str:
    """Each of Triangle's commands with the first sentence of its help. Django's own list would add its thirty."""
    import django
    from django.core.management import get_commands, load_command_class

    django.setup()
    names = sorted(name for name, app in get_commands().items() if app == "triangle_app")
    lines = [
        f"  triangle {name:<11} {load_command_class('triangle_app', name).help.split('. ')[0].rstrip('.')}"
        for name in names
    ]
    return "\n".join([SUMMARY, "", *lines, "", "Add --help to any of them."])
