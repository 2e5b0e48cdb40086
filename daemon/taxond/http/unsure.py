"""The pages that wait for review: how many there are, a varied sample of them, and the order to label them in."""

import numpy as np

from taxond.directory.catalog import Catalog, Query
from taxond.directory.entries import Entry
from taxond.http.context import Api
from taxond_core.kernel import Array
from taxond_core.pages.page import Reading, host_of
from taxond_core.text.words import split_pages

# The best so many pages are chosen from a sample of so many.
_CHOSEN, _POOL = 100, 500
_ORDER_SECONDS, _ORDER_PATIENCE_SECONDS = 120, 0.6
_MOST_WEIGHED = 50_000
_RUN_RECORDS, _NEIGHBOURS_AT_ONCE = 64, 500
# Pages are compared by their starts.
_COMPARED_CHARACTERS = 3000


async def count_unsure(api: Api, node: str) -> int:
    query = await _query(api, node)
    return await api.catalog(lambda catalog: len(catalog.find(query)))


async def sample_unsure(api: Api, count: int) -> list[Entry]:
    """Short runs of neighbours in the directory, since Kafka gives a run as quickly as one page."""
    query = await _query(api, "")

    def choose(catalog: Catalog) -> list[bytes]:
        slots = catalog.find(query)
        runs = catalog.heads["offset"][slots] // _RUN_RECORDS << 16 | catalog.heads["partition"][slots]
        shuffled = runs.view(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        chosen = np.argpartition(shuffled, count)[:count] if count < len(slots) else np.arange(len(slots))
        return catalog.keys_at(slots[chosen[np.argsort(runs[chosen], kind="stable")]])

    return list((await api.entries(await api.catalog(choose), _NEIGHBOURS_AT_ONCE)).values())


async def review_keys(api: Api, node: str, count: int) -> tuple[list[bytes], int]:
    """The first so many pages of the queue, and its length."""
    try:
        chosen = await api.cached(_most_instructive, node, seconds=_ORDER_SECONDS).get(_ORDER_PATIENCE_SECONDS)
    except TimeoutError:
        chosen = []
    query = await _query(api, node)

    def read(catalog: Catalog) -> tuple[list[bytes], int]:
        waiting, slots = catalog.find(query), catalog.slots_of(chosen)
        first = catalog.keys_at(slots[np.isin(slots, waiting)])
        return list(dict.fromkeys(first + _varied(catalog, waiting, count)))[:count], len(waiting)

    return await api.catalog(read)


def words_of(entries: list[Entry], most: int | None = _COMPARED_CHARACTERS) -> list[bytes]:
    return split_pages([Reading("", e.url, e.title[:most], e.description[:most], e.text[:most]) for e in entries])


async def _query(api: Api, node: str) -> Query:
    return Query(first_nodes=await api.branch(node), unsure=True, dismissed=False)


async def _most_instructive(api: Api, node: str) -> list[bytes]:
    query, answerer = await _query(api, node), api.served.answerer
    sample = await api.entries(await api.catalog(lambda catalog: _varied(catalog, catalog.find(query), _POOL)))

    def order() -> list[int]:
        # It needs SciPy, which a worker otherwise does without.
        from taxond_core.ranking.review import review_order

        pages = list(sample.values())
        return review_order(words_of(pages), [host_of(page.url or "") for page in pages], answerer, _CHOSEN)

    keys = list(sample)
    return [keys[at] for at in await api.slow.run(order)]


def _varied(catalog: Catalog, slots: Array, count: int) -> list[bytes]:
    """One page of each site, then a second, and so on. Their content's hash shuffles them, alike in all workers."""
    shuffle = catalog.heads["content"][slots]
    if len(slots) > (most := max(count, _MOST_WEIGHED)):
        kept = np.argpartition(shuffle, most)[:most]
        slots, shuffle = slots[kept], shuffle[kept]
    sites = catalog.heads["site"][slots]
    by_site = np.lexsort((shuffle, sites))
    turns = np.arange(len(slots)) - np.searchsorted(sites[by_site], sites[by_site])
    return catalog.keys_at(slots[by_site[np.lexsort((shuffle[by_site], turns))[:count]]])
