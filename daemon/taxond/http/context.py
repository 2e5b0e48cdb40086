"""What the API's functions work with."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from taxond.directory.catalog import Catalog
from taxond.directory.entries import Entry
from taxond.directory.reading import fetch_entries
from taxond.http.auditor import Auditor
from taxond.http.cached import Cached
from taxond.http.node_index import NodeIndex
from taxond.http.node_search import NodeSearch
from taxond.http.routes import ApiError
from taxond.outage import Outage
from taxond.worker.worker import Worker
from taxond_core.errors import TaxondError
from taxond_core.kernel import Array
from taxond_core.ranking.answers import Answerer
from taxond_core.taxonomy import Node, Taxonomy, edits

_MOST_CACHED = 64
_INDEX_CHECK_SECONDS, _QUICKLY_INDEXED_NODES = 2, 50_000
# The stream fetches through the same connection, and gets its turn between these.
_ENTRIES_AT_ONCE = 50


class Lane(ThreadPoolExecutor):
    """A thread for one kind of work, which thus holds up neither the event loop nor the other kinds."""

    def __init__(self, name: str) -> None:
        super().__init__(1, f"api-{name}")

    async def run[T](self, function: Callable[..., T], *arguments: Any) -> T:
        return await asyncio.wrap_future(self.submit(function, *arguments))


class Api:
    def __init__(self, worker: Worker) -> None:
        self.worker, self.servers, self.store, self.served = worker, worker.servers, worker.servers.store, worker.served
        self.auditor = Auditor(self.servers)
        # For reading and ranking a request's pages, for what may take seconds, and for the index of nodes.
        self.quick, self.slow, self._nodes = Lane("quick"), Lane("slow"), Lane("nodes")
        self._index = NodeIndex(Taxonomy())
        self._search = NodeSearch(self._index)
        self._cached: dict[Hashable, Cached[Any]] = {}
        self._fetching = asyncio.Lock()

    async def keep_index_ready(self) -> None:
        """Indexing a large taxonomy takes seconds, which the first view after a start or an edit should not wait."""
        while True:
            await asyncio.sleep(_INDEX_CHECK_SECONDS)
            taxonomy = self.served.answerer.taxonomy
            indexed = len(self._index.nodes) if self._index.taxonomy is taxonomy else 0
            if self.worker.has_started and len(taxonomy) - indexed > _QUICKLY_INDEXED_NODES:
                await self.search_nodes(taxonomy, "")

    async def close(self) -> None:
        await self.auditor.stop()
        for lane in (self.quick, self.slow, self._nodes):
            lane.shutdown(wait=False, cancel_futures=True)

    def cached[T](
        self, make: Callable[..., Coroutine[Any, Any, T]], *arguments: Hashable, seconds: float = 10
    ) -> Cached[T]:
        """What `make(api, *arguments)` gives, kept for as long as its cost deserves, up to `seconds`."""
        key = make, arguments
        self._cached[key] = found = self._cached.pop(key, None) or Cached(partial(make, self, *arguments), seconds)
        if len(self._cached) > _MOST_CACHED:
            del self._cached[next(iter(self._cached))]
        return found

    async def taxonomy(self) -> Taxonomy:
        """As Redis has it now, so that an edit through one worker shows at once through the others."""
        return await self.served.taxonomy(await self.store.summary())

    def answerer(self) -> Answerer:
        """The answerer, if it has a model."""
        answerer = self.served.answerer
        if answerer.model is None:
            raise ApiError(503, "no_model", "there is no model yet; feed labelled pages or import a taxonomy")
        return answerer

    async def with_index[T](self, taxonomy: Taxonomy, work: Callable[[NodeIndex], T]) -> T:
        def run() -> T:
            if self._index.taxonomy is not taxonomy:
                self._index = NodeIndex(taxonomy)
                self._search = NodeSearch(self._index)
            self._index.follow_growth()
            return work(self._index)

        return await self._nodes.run(run)

    async def search_nodes(self, taxonomy: Taxonomy, text: str) -> tuple[Array, list[Node]]:
        """The matches' places in the list, the best first."""
        return await self.with_index(taxonomy, lambda index: (self._search.find(text), index.nodes))

    async def branch(self, label: str, below: bool = True) -> Array | None:
        """The hashes by which the catalog knows a node and those below it. No label means no limit."""
        if not label:
            return None
        taxonomy = await self.taxonomy()
        node_id = existing_node(taxonomy, label).id
        return await self.with_index(taxonomy, lambda index: index.hashes([node_id], below)[1])

    def need_directory(self) -> None:
        if not self.worker.settings.directory_pages:
            raise ApiError(409, "directory_off", "the directory is turned off; raise TAXOND_DIRECTORY_PAGES")

    async def catalog[T](self, work: Callable[[Catalog], T]) -> T:
        self.need_directory()
        return await self.worker.catalog.read(work)

    async def entries(self, keys: Sequence[bytes], at_once: int = _ENTRIES_AT_ONCE) -> dict[bytes, Entry]:
        """In the order of the keys. A page that the directory lacks is left out."""
        found: dict[bytes, Entry] = {}
        for first in range(0, len(keys), at_once):
            async with self._fetching:
                if "kafka" in self.worker.health.servers_down:
                    raise Outage("kafka", "Kafka, which holds the directory, cannot be reached")
                found |= await fetch_entries(self.servers, keys[first : first + at_once])
        return found


def existing_node(taxonomy: Taxonomy, label: str) -> Node:
    """The node with this id or path, or the one that it was merged into."""
    try:
        return edits.find(taxonomy, label)
    except TaxondError:
        raise ApiError(404, "unknown_node", f"there is no node {label[:200]!r}") from None
