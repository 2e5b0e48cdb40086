"""Shows the encoder a sample of the directory's unlabelled pages."""

import time
from collections.abc import Iterable, Sequence
from itertools import islice

from taxond.directory.entries import UNLABELLED, recall
from taxond.directory.reading import fetch_records
from taxond.directory.rows import STATUSES, head_of
from taxond.servers import Servers
from taxond.store.mirror import Follower
from taxond.store.pages import read_pages
from taxond_core.encoder.crawl import Crawl
from taxond_core.encoder.learner import EncoderLearner

_UNLABELLED_NUMBERS = set(map(STATUSES.index, UNLABELLED))
# A correction waits for the pages in hand to be encoded.
_PAGES_A_STEP = 64
_SECONDS_BETWEEN_SAMPLES = 5


class DirectorySample(Follower):
    """It picks pages by their rows in the index, reads and encodes a few at each step, and hands them over together."""

    def __init__(self, servers: Servers, learner: EncoderLearner) -> None:
        super().__init__(servers.store, "index")
        self._servers, self._learner = servers, learner
        self._rows = Crawl()
        # The words of the picked pages, and the keys of those that have not been read yet.
        self._words: dict[bytes, bytes] = {}
        self._unread: list[bytes] = []
        self._picked_at = -float("inf")

    def keys(self) -> Iterable[bytes]:
        return self._rows.keys()

    def put(self, keys: Sequence[bytes], values: Sequence[bytes | None]) -> None:
        for key, row in zip(keys, values, strict=True):
            if row and (head := head_of(row)).status in _UNLABELLED_NUMBERS:
                self._rows.put(key, head.site, b"")
            else:
                self._rows.remove([key])
                self._learner.crawl.remove([key])
                self._words.pop(key, None)

    async def step(self, wanted: int) -> bool:
        """Whether there is more to read."""
        if not wanted:
            self._words, self._unread, self._learner.crawl = {}, [], Crawl()
            return False
        is_due = not self._unread and time.monotonic() > self._picked_at + _SECONDS_BETWEEN_SAMPLES
        if not is_due and not self._unread:
            return False
        await self.catch_up()
        if is_due:
            picked, self._picked_at = list(islice(self._rows.sample(), wanted)), time.monotonic()
            self._words = {key: self._words[key] for key in picked if key in self._words}
            self._unread = [key for key in picked if key not in self._words]
        await self._read(self._unread[-_PAGES_A_STEP:])
        del self._unread[-_PAGES_A_STEP:]
        if not self._unread:
            self._learner.crawl = Crawl()
            for key, words in self._words.items():
                self._learner.crawl.put(key, None, words)
        return bool(self._unread)

    async def _read(self, keys: Sequence[bytes]) -> None:
        rows = (await read_pages(self._servers.store, keys)).rows
        records = await fetch_records(self._servers, {key: head_of(row) for key, row in rows.items()})
        found = {page.key: page.state.content.words for page in recall(list(records.values())) if page.state.content}
        # The encoder remembers them until the fit.
        self._learner.encoder.vectors(list(found.values()))
        self._words |= found
