"""The forms in which the library takes pages."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

import numpy as np

from taxond_core.errors import BadRecord
from taxond_core.pages.page import Page, Reading, convert_page, read_page, read_question

# A mapping or a data frame's row with the input record's fields, or just a text.
type AnyPage = Mapping[str, Any] | str | Reading


def read_any(pages: Iterable[AnyPage], asked: bool) -> list[Reading]:
    """`pages` may also be a data frame, or a single page. Pages that are only `asked` about need no id."""
    if hasattr(pages, "columns") and hasattr(pages, "to_dict"):
        pages = pages.to_dict("records")
    elif isinstance(pages, str | Mapping):
        pages = [pages]
    read = read_question if asked else read_page
    return [page if isinstance(page, Reading) else read(_page(page)) for page in pages]


def _page(given: Any) -> Page:
    if isinstance(given, str):
        return Page(text=given)
    try:
        page = convert_page(given)
        # Only a float can be a gap that passed for a value.
        if float not in (type(page.id), type(page.labels), type(page.label), type(page.fetched_at)):
            return page
    except BadRecord:
        if not (hasattr(given, "items") or hasattr(given, "_asdict")):
            raise
    fields = given._asdict() if hasattr(given, "_asdict") else given
    return convert_page({name: _plain(value) for name, value in fields.items()})


def _plain(value: Any) -> Any:
    """A data frame's cell as JSON would have it."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    # NaN and NaT differ from themselves, and pandas' NA cannot even be compared.
    if type(value).__name__ == "NAType" or value != value:
        return None
    return value.isoformat() if isinstance(value, datetime) else value
