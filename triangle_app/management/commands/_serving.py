"""What the serving commands share."""

import getpass
from argparse import ArgumentParser


def operator() -> str:
    """Who to record as having run a command."""
    try:
        return f"{getpass.getuser()[:150]} (command line)"
    except (KeyError, OSError):  # A container may run under a number that has no name.
        return "command line"


def add_ranking_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("-n", type=int, default=10, help="how many to recommend (default: 10)")
    parser.add_argument("--no-rules", dest="use_rules", action="store_false", help="ignore the corpus's rules")
