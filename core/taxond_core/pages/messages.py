"""A message: everything that one record asks of one page, as an immutable value."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Literal

import msgspec
from xxhash import xxh3_128_digest

from taxond_core import limits
from taxond_core.pages.page import Reading
from taxond_core.text.words import has_text, split_pages

# The message's own time, when it was sent, and its position in the log. Times are microseconds since 1970.
# The greater version wins, and nothing in it depends on when the message is read.
type Version = tuple[int, ...]
NEVER: Version = ()

_EPOCH, _MICROSECOND = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)


class Source(msgspec.Struct, frozen=True, gc=False):
    """Where a record was read."""

    topic: str
    partition: int
    offset: int


class Envelope(msgspec.Struct, frozen=True, gc=False):
    """What is known of a record apart from its value."""

    logged_at: int
    position: int
    # The name that the history gives it: a file, a topic or an editor.
    sender: str
    # None for a message that no record brought.
    source: Source | None = None
    # When it counts as sent, if that is before it was logged, as for the rows of a file.
    sent_at: int | None = None
    # A version that its sender has seen, and that it must beat whatever the clocks say.
    after: Version = NEVER
    # If it has waited on the pending topic: the version that it had when it was first read, and where that was.
    version: Version = NEVER
    origin: Source | None = None


class Content(msgspec.Struct, frozen=True, gc=False):
    """One version of a page's cleaned text, and its words."""

    version: Version
    url: str | None
    title: str
    description: str
    text: str
    words: bytes
    source: Source | None = None


class Message(msgspec.Struct, frozen=True, gc=False):
    id: str
    key: bytes
    version: Version
    envelope: Envelope
    url: str | None = None
    content: Content | None = None
    # None leaves the labels as they are. They are as the sender wrote them until `with_labels` makes them node ids.
    labels: tuple[str, ...] | None = None
    pinned: bool = False
    undo: bool = False
    removal: Literal["deleted", "gone"] | None = None
    # Why it asks for nothing, if it is a crawl that failed.
    skipped: str | None = None
    # It applies only if no page with this key was ever seen.
    unless: bytes | None = None

    def with_labels(self, node_ids: tuple[str, ...]) -> Message:
        return self if node_ids == self.labels else msgspec.structs.replace(self, labels=node_ids)


def page_key(page_id: str) -> bytes:
    """What a page is stored under, so that its id, which may be a URL, can be forgotten."""
    return xxh3_128_digest(page_id.encode(errors="surrogatepass"))


def microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def as_datetime(time: int) -> datetime:
    return _EPOCH + timedelta(0, 0, time)


def read_words(pages: Sequence[Reading]) -> list[bytes]:
    """Each page's words, or none where it has no text to read."""
    words = split_pages(pages)
    return [b"" if page.skipped or not has_text(own) else own for page, own in zip(pages, words, strict=True)]


def messages_of(pages: Sequence[Reading], envelopes: Sequence[Envelope]) -> list[Message]:
    return list(map(_message, pages, envelopes, read_words(pages), strict=True))


def _message(page: Reading, envelope: Envelope, words: bytes) -> Message:
    version, key = envelope.version or _version(page, envelope), page_key(page.id)
    if page.deleted:
        return Message(page.id, key, version, envelope, removal="deleted")
    labels = page.labels if page.labels or page.undo else None
    if page.gone:
        return Message(page.id, key, version, envelope, page.url, None, labels, page.pinned, page.undo, "gone")
    if not words:
        skipped = (page.skipped or "no_text") if labels is None else None
        return Message(page.id, key, version, envelope, page.url, None, labels, page.pinned, page.undo, None, skipped)
    most = limits.BODY_CHARACTERS
    content = Content(
        version,
        page.url,
        page.title[:most],
        page.description[:most],
        page.text[:most],
        words,
        envelope.origin or envelope.source,
    )
    return Message(page.id, key, version, envelope, page.url, content, labels, page.pinned, page.undo)


def _version(page: Reading, envelope: Envelope) -> Version:
    """No time counts as later than the log's own, so a clock that runs ahead cannot freeze a page."""
    logged_at = envelope.logged_at
    sent_at = logged_at if envelope.sent_at is None else min(envelope.sent_at, logged_at)
    time = sent_at
    if page.fetched_at is not None and (fetched_at := microseconds(page.fetched_at)) <= logged_at:
        # Some crawlers write the year 1 for a time that they do not know.
        time = max(fetched_at, 0)
    version = time, sent_at, envelope.position
    return version if version > envelope.after else (*envelope.after[:2], envelope.after[2] + 1)
