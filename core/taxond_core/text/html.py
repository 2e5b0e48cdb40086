"""The readable content of an HTML page."""

from typing import NamedTuple

import turbohtml


class Content(NamedTuple):
    title: str
    description: str
    text: str
    skipped: str | None = None


def read_html(markup: str) -> Content:
    document = turbohtml.parse(markup, positions=False)
    title = document.select_one("title")
    description = document.select_one('meta[name="description" i]')
    return Content(
        title.text if title else "",
        str(description.attrs.get("content") or "") if description else "",
        document.to_text(),
    )
