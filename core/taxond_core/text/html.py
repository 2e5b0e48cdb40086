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
_NOT_TEXT = "title,script,noscript,style,template,svg,iframe,noframes,noembed,select,textarea,video,audio,canvas,rt"
_NOSCRIPT_ARTICLE_CHARACTERS = 500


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
    # A frameset has no body. Its pages lie elsewhere, but its title is its own.
    text, skipped = ("", None if title else "no_text") if body is None else _text(body, title, markup)
    if not text and (stand_in := _stand_in(markup)) is not None:
        # Some forums serve whole threads in <noscript>, where most pages only ask for JavaScript.
        other, _ = _text(stand_in, title, "")
        if body is None or len(other) > _NOSCRIPT_ARTICLE_CHARACTERS:
            text, skipped = other, None if other else skipped
    return Content(title, description, text, skipped)


def _stand_in(markup: str) -> turbohtml.Element | None:
    """What a browser without scripts or frames would show. Few pages need it, so it may cost a second parse."""
    parts = "".join([part.text for part in _parse(markup).find_all(["noscript", "noframes"], limit=20)])
    return _parse(parts).select_one("body") if parts else None


def _text(body: turbohtml.Element, title: str, markup: str) -> tuple[str, str | None]:
    content = furniture.main_part(body).remove(_NOT_TEXT)
    furniture.remove_menus(content)
    had_banner = furniture.remove_banners(content)
    content.remove("button").strip_tags(_EMPHASIS).normalize()
    text = "\n".join(islice(content.stripped_strings, limits.BODY_CHARACTERS))[: limits.BODY_CHARACTERS]
    skipped = walls.reason_to_skip(title, text, markup, had_banner)
    return "" if skipped else text, skipped


def _parse(markup: str) -> turbohtml.Document:
    if len(markup) > _MARKUP_CHARACTERS or (len(markup) > _SMALL_CHARACTERS and markup.count("<") > _TAGS):
        markup = _BULK.sub("", markup[: _tag_limit(markup, 20)], _TAGS)[:_MARKUP_CHARACTERS]
        markup = markup[: _tag_limit(markup, 1)]
    markup = markup.removeprefix("\ufeff")
    return turbohtml.parse(markup, positions=False, scripting=True, allow_declarative_shadow_roots=False)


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
