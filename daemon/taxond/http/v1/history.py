"""Routes that list label changes, and take a stretch of them back."""

from datetime import datetime
from typing import Annotated

import msgspec

from taxond.editing import Reversal, chosen, plan_undo, submit_undo
from taxond.http.context import Api
from taxond.http.routes import Limit, Offset, route
from taxond.http.shapes import NamedNode, named, title_of
from taxond.store.history import Batch, read_batches
from taxond_core.pages.messages import page_key

_EXAMPLES, _PAGES_AT_ONCE = 10, 2000
Moment = Annotated[datetime, msgspec.Meta(tz=True)]


class Batches(msgspec.Struct):
    """`sources` are those of all batches in the time asked for."""

    batches: list[Batch]
    total: int
    sources: list[str]


class Stretch(msgspec.Struct, forbid_unknown_fields=True):
    """The label changes from `since` to just before `until`, of one source or of all."""

    since: Moment
    until: Moment | None = None
    source: str | None = None


class UndonePage(msgspec.Struct):
    id: str
    title: str
    now: list[NamedNode]
    after: list[NamedNode]


class UndoEffect(msgspec.Struct):
    """`pages` go back to what they were. Those `left_alone` have been changed since, or were never changed."""

    pages: int
    left_alone: int
    examples: list[UndonePage]


@route("GET", "/v1/history")
async def list_batches(
    api: Api,
    since: Moment | None = None,
    until: Moment | None = None,
    source: str = "",
    offset: Offset = 0,
    limit: Limit = 50,
) -> Batches:
    """Label changes in batches, the newest first, up to a thousand. A batch is one source's, without a pause."""
    every = await api.cached(
        _batches, since.timestamp() if since else 0, until.timestamp() if until else float("inf")
    ).get()
    batches = [batch for batch in every if source in ("", batch.source)]
    return Batches(batches[offset : offset + limit], len(batches), sorted({batch.source for batch in every}))


@route("POST", "/v1/undo/preview")
async def preview_undo(api: Api, body: Stretch) -> UndoEffect:
    """What taking these changes back would do."""
    return await _effect(api, await _plan(api, body))


@route("POST", "/v1/undo", 202)
async def undo(api: Api, body: Stretch, caller: str) -> UndoEffect:
    """Take these changes back. The history records that under the caller's name and "(undo)"."""
    reversals = await _plan(api, body)
    effect = await _effect(api, reversals)
    for first in range(0, len(reversals), _PAGES_AT_ONCE):
        await submit_undo(api.servers, reversals[first : first + _PAGES_AT_ONCE], f"{caller} (undo)")
    return effect


async def _batches(api: Api, since: float, until: float) -> list[Batch]:
    return await read_batches(api.store, since, until)


async def _plan(api: Api, stretch: Stretch) -> list[Reversal]:
    until = stretch.until.timestamp() if stretch.until else None
    return await plan_undo(api.store, chosen(stretch.since.timestamp(), until, stretch.source))


async def _effect(api: Api, reversals: list[Reversal]) -> UndoEffect:
    changing = [reversal for reversal in reversals if reversal.changes]
    shown = {page_key(reversal.id): reversal for reversal in changing[:_EXAMPLES]}
    entries, taxonomy = await api.entries(list(shown)), await api.taxonomy()
    examples = [
        UndonePage(id_, title_of(entries[key]) if key in entries else "", named(taxonomy, now), named(taxonomy, after))
        for key, (id_, now, after, _) in shown.items()
    ]
    return UndoEffect(len(changing), len(reversals) - len(changing), examples)
