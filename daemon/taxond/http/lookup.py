"""Finds the page that a request names by its id or its URL."""

import msgspec

from taxond.directory.lookup import ids_by_url
from taxond.http.context import Api
from taxond_core.pages.page import Page, page_id


class PageName(msgspec.Struct):
    id: str | int | None = None
    url: str | None = None


async def find_id(api: Api, name: PageName) -> str:
    """A URL is a page's id, unless the directory has that URL only under another id. Raises BadRecord."""
    plain = page_id(Page(name.id, name.url))
    if name.id not in (None, "") or not api.worker.settings.directory_pages:
        return plain
    return (await ids_by_url(api.servers, api.worker.catalog, [plain])).get(plain, plain)
