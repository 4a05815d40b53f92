"""HTML to plain text, with a blank line between paragraphs."""

import html
import re
from collections import Counter
from typing import Any

from evaluation.errors import Refusal
from triangle_app.files import limits
from triangle_app.files.options import shortened

_BLOCKS = (
    "p, div, h1, h2, h3, h4, h5, h6, li, dt, dd, tr, blockquote, pre, section, article, header, footer, figure, "
    "figcaption, table, ul, ol, hr, address"
)
_INVISIBLE = ["script", "style", "noscript", "template", "iframe", "object", "svg", "button", "select", "textarea"]
# News wires write company names as <A> or <P>, so an opening tag alone proves nothing.
_SURELY_HTML = re.compile(
    r"</(?i:p|div|span|a|b|i|u|em|strong|h[1-6]|li|ul|ol|td|table|blockquote|figure|font|pre|article|body|html)>"
    r"|<(?:br|hr|p)\s?/?>|<BR\s?/?>|<(?i:img|p|div|br|iframe)\s+[\w-]+=|<!--\s"
)
_ATTRIBUTE = r"""(?:[\s/=]*+[^\s>/=]++(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]*+))?+)"""
# A comment or a script, which holds no tags; or a tag, with the first attribute that is one too many.
_TAG = re.compile(
    r"<!--.*?(?:-->|\Z)|<(?:script|style)[\s>](?=[^>]{0,4000}+>|(?<=>)).*?(?:</(?:script|style)|\Z)"
    rf"|<(/?)([A-Za-z][^\s>/]*+){_ATTRIBUTE}{{0,{limits.MAX_HTML_ATTRIBUTES}}}+({_ATTRIBUTE})?",
    re.DOTALL | re.IGNORECASE,
)
_NEEDS_NO_END = {"br", "hr", "img", "input", "link", "meta", "source", "wbr", "p", "li", "option", "tr", "td", "path"}
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,10});")
# Noncharacters, which no text holds, keep the page's breaks apart from the white space of its source.
_PARAGRAPH, _LINE = "\ufdd0", "\ufdd1"
_BLANK_LINE = re.compile(r"\n[ \t]*\n")


def without_markup(text: str) -> str:
    """The text of what may or may not be HTML.

    >>> without_markup("<p>Fish &amp; chips</p>"), without_markup("Acme <A> said 1 < 2")
    ('Fish & chips', 'Acme <A> said 1 < 2')
    """
    if "<" in text and _SURELY_HTML.search(text):
        return html_to_text(text)
    if "&" in text:
        return _ENTITY.sub(_character, text)
    return text


def _character(entity: re.Match[str]) -> str:
    character = html.unescape(entity[0])
    return character if len(character) <= 2 else entity[0]  # Else “&copyleft;” would turn into “©left;”.


def html_to_text(markup: str) -> str:
    # Publishing systems store bodies in which a blank line stands for a paragraph.
    if "<p" not in markup:
        markup = _BLANK_LINE.sub("<p>", markup)
    return node_text(parse_html(markup).body)


def wire_text(body: str) -> str:
    """A news agency's plain text, XHTML or NITF, without the headline and credits that it repeats."""
    if "</" not in body:
        return without_markup(body)
    page = parse_html(re.sub(r"(</?)hl2\b", r"\1h2", body.partition("<body.content>")[2] or body))
    page.strip_tags(["head", "h1", "header", "footer", "media", "figure"])
    return node_text(page.body)


def parse_html(markup: str) -> Any:
    from selectolax.lexbor import LexborHTMLParser

    limits.check_size(f"The HTML that starts “{shortened(markup)}”", len(markup), limits.MAX_MARKUP_CHARACTERS)
    if len(markup) > 20_000 or markup.count("<") > limits.MAX_HTML_DEPTH:
        _check_tags(markup)
    return LexborHTMLParser(markup)


def _check_tags(markup: str) -> None:
    """The parser's time grows with the square of the depth, and of a tag's attributes."""
    open_tags: Counter[str] = Counter()
    depth = 0
    for tag in _TAG.finditer(markup):
        slash, name, too_many = tag.groups("")
        if name and (name := name.lower()) not in _NEEDS_NO_END and (not slash or open_tags[name]):
            open_tags[name] += -1 if slash else 1
            depth += -1 if slash else 1
        if too_many or depth > limits.MAX_HTML_DEPTH:
            fault = f"is nested more than {limits.MAX_HTML_DEPTH:,} tags deep"
            fault = f"has a tag with over {limits.MAX_HTML_ATTRIBUTES:,} attributes" if too_many else fault
            raise Refusal(f"The HTML that starts “{shortened(markup)}” {fault}; mend or remove it.")


def node_text(node: Any) -> str:
    if node is None:
        return ""
    node.strip_tags(_INVISIBLE)
    for block in node.css(_BLOCKS):
        if block.mem_id != node.mem_id:  # Comparing the nodes would compare all their HTML.
            block.insert_before(_PARAGRAPH)
            block.insert_after(_PARAGRAPH)
    for line_break in node.css("br"):
        line_break.insert_after(_LINE)
    for cell in node.css("td, th"):
        cell.insert_after(" ")
    paragraphs = (
        "\n".join(" ".join(line.split()) for line in paragraph.split(_LINE)).strip()
        for paragraph in node.text().split(_PARAGRAPH)
    )
    return "\n\n".join(filter(None, paragraphs))
