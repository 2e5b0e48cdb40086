"""Routes that label and forget pages. Each change is a record on the input topic."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import Annotated

import msgspec

from taxond.directory.lookup import aim_at_known_pages
from taxond.directory.rows import head_of
from taxond.editing import check_versions, reversal_of, send_claimed, submit, submit_undo
from taxond.http.context import Api
from taxond.http.lookup import PageName, find_id
from taxond.http.routes import ApiError, route
from taxond.outage import Outage
from taxond.store.pages import Stored, read_pages
from taxond_core.errors import BadRecord
from taxond_core.pages.history import newest
from taxond_core.pages.messages import microseconds, page_key, read_words
from taxond_core.pages.page import Page, Reading, page_id, read_page
from taxond_core.pages.records import UNKNOWN, PageRecord
from taxond_core.taxonomy.labels import resolve_all

_REDIS_PATIENCE_SECONDS = 2


class LabelledPage(Page, omit_defaults=True, gc=False):
    """With the `version` that its sender saw, it is refused if someone has changed the page's labels since."""

    version: str | None = None


class PageVersion(PageName):
    version: str | None = None

    def versions(self, id_: str) -> dict[str, str]:
        return {} if self.version is None else {id_: self.version}


class Accepted(msgspec.Struct, omit_defaults=True):
    """`unknown` lists the pages whose content taxond does not have, which may mean a wrong id. Their labels wait.

    `ignored` lists those whose labels will not count: their `fetched_at` is too old, or pinned ones overrule them.
    """

    ids: list[str]
    unknown: list[str] = []
    ignored: list[str] = []


@route("POST", "/v1/label", 202)
async def label(
    api: Api, body: LabelledPage | Annotated[list[LabelledPage], msgspec.Meta(max_length=1000)], caller: str
) -> Accepted:
    """Label one page or many. The labels are pinned, unless `pinned` is false. A known page needs no content."""
    sent = body if isinstance(body, list) else [body]
    if api.worker.settings.directory_pages:
        await aim_at_known_pages(api.servers, api.worker.catalog, sent)
    readings = await api.quick.run(lambda: list(map(read_page, sent)))
    stored = await read_pages(api.store, [page_key(reading.id) for reading in readings])
    taxonomy = await api.served.taxonomy(stored.summary)
    for reading in readings:
        if not reading.labels or reading.deleted or reading.gone:
            raise BadRecord("bad_label", f"the page {reading.id!r} has no labels; to forget a page, use /v1/forget")
        resolve_all(taxonomy, reading.labels)
    pages = [msgspec.structs.replace(page, pinned=page.pinned is not False, version=None) for page in sent]
    versions = {page_id(page): page.version for page in sent if page.version is not None}
    ids = [reading.id for reading in readings]
    words = await api.quick.run(read_words, readings)
    await send_claimed(api.store, stored, versions, ids, partial(submit, api.servers, pages, caller, stored))
    with_content = {id_ for id_, own in zip(ids, words, strict=True) if own}
    decided = {id_ for id_, page in zip(ids, pages, strict=True) if page.pinned}
    ignored = [
        reading.id
        for reading, page in zip(readings, pages, strict=True)
        if (reading.id in decided and not page.pinned)
        or _is_beaten(stored.records.get(page_key(reading.id), UNKNOWN), reading, bool(page.pinned))
    ]
    return Accepted(ids, _unknown(stored, [id_ for id_ in ids if id_ not in with_content]), ignored)


@route("POST", "/v1/page/undo", 202)
async def undo_last_change(api: Api, body: PageVersion, caller: str) -> Accepted:
    """Take back the last change to one page's labels. With `version`, only if there has been none since."""
    id_ = await find_id(api, body)
    stored = await read_pages(api.store, [page_key(id_)])
    record = stored.records.get(page_key(id_), UNKNOWN)
    check_versions(stored, body.versions(id_))
    # A change that never counted, such as an outdated one, is passed over.
    for last in reversed(record.history):
        if (reversal := reversal_of(record, last.__eq__)) and reversal.changes:
            send = partial(submit_undo, api.servers, [reversal], caller)
            await send_claimed(api.store, stored, body.versions(id_), [id_] * len(reversal.changes), send)
            return Accepted([id_])
    raise ApiError(409, "nothing_to_undo", "this page has no change that could be taken back")


@route("POST", "/v1/forget", 202)
async def forget(api: Api, body: PageVersion, caller: str) -> Accepted:
    """Forget a page: its labels, its text and its counts. Without `version`, this works while Redis is down too."""
    id_, stored = page_id(Page(body.id, body.url)), None
    with suppress(Outage, TimeoutError):
        async with asyncio.timeout(_REDIS_PATIENCE_SECONDS):
            stored = await read_pages(api.store, [page_key(id_)])
    if stored is not None and (found := await find_id(api, body)) != id_:
        id_, stored = found, await read_pages(api.store, [page_key(found)])
    if body.version is not None:
        check_versions(stored or await read_pages(api.store, [page_key(id_)]), body.versions(id_))
    await submit(api.servers, [Page(id_, deleted=True)], caller, stored)
    return Accepted([id_], _unknown(stored, [id_]) if stored else [])


def _unknown(stored: Stored, ids: list[str]) -> list[str]:
    def has_content(key: bytes) -> bool:
        row = stored.rows.get(key)
        return bool(stored.records.get(key, UNKNOWN).words or (row and head_of(row).version))

    return [id_ for id_ in ids if not has_content(page_key(id_))]


def _is_beaten(record: PageRecord, page: Reading, pinned: bool) -> bool:
    decision, rival = newest(record.history, True), newest(record.history, pinned)
    if not pinned and decision is not None and decision.labels:
        return True
    latest = max(record.deleted, rival.version if rival else ())
    return page.fetched_at is not None and (microseconds(page.fetched_at),) < latest[:1]
