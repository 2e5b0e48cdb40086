"""The readable content of an HTML page."""

import re
from itertools import islice
from typing import NamedTuple

import turbohtml

from taxond_core import limits
from taxond_core.text import furniture, walls

# Markup up to this size is cheap whatever it holds.
_SMALL_CHARACTERS = 200_000
# What is parsed of a larger page, once its scripts, styles and inline images are out.
_MARKUP_CHARACTERS = 1_000_000
_TAGS = 30_000

_BULK = re.compile(r"<(script|style)[\s>](?:[^<]++|<(?!/\1))*+(?:</\1[^<>]*+>)?|;base64,[\w+/=]++", re.I | re.A)
_TAG_LIMIT = re.compile(rf"(?:[^<]*+<){{{_TAGS}}}")
# These may stand inside a word. Every other tag parts words.
_EMPHASIS = "b,i,u,em,strong,font,big,small,sub,mark,wbr"
_NOT_TEXT = "title,script,style,template,svg,iframe,noframes,noembed,select,datalist,textarea,video,audio,canvas,rt"


class Content(NamedTuple):
    title: str
    description: str
    text: str
    skipped: str | None = None


def read_html(markup: str) -> Content:
    """The page's own words, a run of text a line. `skipped` is "no_text" or "blocked" if it has none."""
    document = _parse(markup)
    title, description = _title(document), _description(document)
    body = document.select_one("body")
    if body is None:
        # A frameset. Its pages lie elsewhere, but its title and <noframes> are its own.
        body = _parse("".join(part.text for part in document.find_all("noframes", limit=3))).select_one("body")
        if body is None or not body.text.strip():
            return Content(title, description, "", None if title else "no_text")
    content = furniture.main_part(body).remove(_NOT_TEXT)
    furniture.remove_menus(content)
    had_banner = furniture.remove_banners(content)
    furniture.remove_controls(content)
    content.strip_tags(_EMPHASIS).normalize()
    text = "\n".join(islice(content.stripped_strings, limits.BODY_CHARACTERS))[: limits.BODY_CHARACTERS]
    skipped = walls.reason_to_skip(title, text, markup, had_banner)
    return Content(title, description, "" if skipped else text, skipped)


def _parse(markup: str) -> turbohtml.Document:
    if len(markup) > _MARKUP_CHARACTERS or (len(markup) > _SMALL_CHARACTERS and markup.count("<") > _TAGS):
        markup = _BULK.sub("", markup[: _tag_limit(markup, 20)], _TAGS)[:_MARKUP_CHARACTERS]
        markup = markup[: _tag_limit(markup, 1)]
    return turbohtml.parse(markup.removeprefix("\ufeff"), positions=False, allow_declarative_shadow_roots=False)


def _tag_limit(markup: str, times: int) -> int:
    """Where the markup has used up the allowance of tags that many times."""
    end = 0
    for _ in range(times):
        if (found := _TAG_LIMIT.match(markup, end)) is None:
            return len(markup)
        end = found.end()
    return end - 1


def _title(document: turbohtml.Document) -> str:
    title = next(document.iter_elements("title"), None)
    if title is None or title.namespace is not turbohtml.Namespace.HTML:
        return ""
    return _one_line(title.text)


def _description(document: turbohtml.Document) -> str:
    for selector in ('meta[name="description" i]', 'meta[property="og:description"]'):
        if (meta := document.select_one(selector)) is not None and (content := meta.attr("content")):
            return _one_line(content)
    return ""


def _one_line(text: str) -> str:
    return " ".join(text[: limits.BODY_CHARACTERS].split())
