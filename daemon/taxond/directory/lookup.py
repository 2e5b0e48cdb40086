"""Finds the pages of the directory that a URL or a correction is about."""

from collections.abc import Collection, Sequence
from contextlib import suppress

from taxond.directory.catalog import Catalog
from taxond.directory.reading import fetch_entries
from taxond.servers import Servers
from taxond_core.errors import BadRecord
from taxond_core.pages.messages import page_key
from taxond_core.pages.page import Page, canonical_url, page_id

_CANDIDATES = 20


async def ids_by_url(servers: Servers, catalog: Catalog, urls: Collection[str]) -> dict[str, str]:
    """For those canonical URLs that are no page's id: the id of the newest page that has that URL, if any has."""

    def candidates(catalog: Catalog) -> list[bytes]:
        others = [url for url in urls if not len(catalog.slots_of([page_key(url)]))]
        return catalog.keys_at(catalog.newest(catalog.with_urls(others), _CANDIDATES * len(others))) if others else []

    keys = await catalog.read(candidates)
    entries = list((await fetch_entries(servers, keys)).values()) if keys else []
    found = {canonical_url(entry.url or ""): entry.id for entry in reversed(entries)}
    return {url: found[url] for url in urls if url in found and not len(catalog.slots_of([page_key(url)]))}


async def aim_at_known_pages(servers: Servers, catalog: Catalog, corrections: Sequence[Page]) -> None:
    """Give each the id of the page with its URL, and keep it from replacing that page's text with a mere title."""
    by_url = [(page, canonical_url(page.url)) for page in corrections if page.url and page.id in (None, "")]
    ids = await ids_by_url(servers, catalog, {url for _, url in by_url}) if by_url else {}
    for page, url in by_url:
        page.id = ids.get(url)
    headings = []
    for page in corrections:
        if (page.title or page.description) and not (page.text or page.html):
            # A bad id is refused when the page is sent.
            with suppress(BadRecord):
                headings.append((page, page_key(page_id(page))))
    entries = await fetch_entries(servers, {key for _, key in headings}) if headings else {}
    for page, key in headings:
        if key in entries and (entries[key].text or (entries[key].description and not page.description)):
            page.title = page.description = None
