"""How figures are written, on pages and in the terminal alike."""

import math
from collections.abc import Sequence

NONE = "–"
SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def share(value: float | None, digits: int = 1) -> str:
    return NONE if value is None else f"{100 * value:.{digits}f}%"


def share_range(interval: Sequence[float] | None) -> str:
    return f"{100 * interval[0]:.0f}–{100 * interval[1]:.0f}%" if interval else NONE


def points(difference: float | None) -> str:
    return NONE if difference is None else _signed(f"{100 * difference:+z.1f}")


def points_range(interval: Sequence[float] | None) -> str:
    return " to ".join(map(points, interval)) if interval else NONE


def number(value: float | None) -> str:
    """Three significant digits, or a whole number."""
    if value is None:
        return NONE
    return f"{value:,.0f}" if 1000 <= round(abs(value)) < 1e9 else _signed(f"{value:.3g}")


def number_range(interval: Sequence[float] | None) -> str:
    return " to ".join(map(number, interval)) if interval else NONE


def p_value(p: float | None) -> str:
    """Rounded down, so that a p just under a threshold is never shown as equal to it."""
    if p is None:
        return NONE
    return "< 0.001" if p < 0.001 else f"{math.floor(p * 1000 + 1e-9) / 1000:.3f}"


def p_equals(p: float) -> str:
    """To follow the letter p in a sentence."""
    return text if (text := p_value(p)).startswith("<") else f"= {text}"


def one_in(log10_chance: float) -> str:
    if log10_chance > -9:
        return f"1 in {10**-log10_chance:,.0f}"
    return "about 1 in 10" + f"{-log10_chance:.0f}".translate(SUPERSCRIPTS)


def _signed(text: str) -> str:
    return "−" + text[1:] if text.startswith("-") else text
