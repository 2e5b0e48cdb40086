"""The input record: its fields, its checks and its identity."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import msgspec

from taxond_core import limits
from taxond_core.errors import BadRecord
from taxond_core.text.html import read_html


class Page(msgspec.Struct, omit_defaults=True, gc=False):
    """One record of the input topic. A field that is None was not sent."""

    id: str | int | float | None = None
    url: str | None = None
    title: str | None = None
    description: str | None = None
    text: str | None = None
    html: str | None = None
    labels: tuple[str | int | float, ...] | str | int | float | None = None
    fetched_at: str | int | float | None = None
    deleted: bool | None = None
    # The crawler found the page gone: its content is forgotten, and its labels wait for its return.
    gone: bool | None = None
    # Why the crawler's message holds nothing to read, such as "http_error".
    skipped: str | None = None
    # The labels are a person's decision, and yield only to another such decision.
    pinned: bool | None = None
    # The labels take an earlier change back, so here none means none.
    undo: bool | None = None
    # Another name for `labels`.
    label: tuple[str | int | float, ...] | str | int | float | None = None


class Reading(msgspec.Struct, frozen=True, gc=False):
    """A page that has passed its checks, with its markup turned into text."""

    id: str
    url: str | None = None
    title: str = ""
    description: str = ""
    text: str = ""
    labels: tuple[str, ...] = ()
    fetched_at: datetime | None = None
    has_content: bool = False
    deleted: bool = False
    gone: bool = False
    skipped: str | None = None
    pinned: bool = False
    undo: bool = False
    # It came with no id or URL, so nothing that is stored is about it.
    anonymous: bool = False


_decode = msgspec.json.Decoder(Page).decode
_MEANINGFUL_FIELDS = frozenset(Page.__struct_fields__) - {"id", "url", "fetched_at", "pinned"}
_ANONYMOUS_ID = "page"
_BITS = frozenset({"0", "1", "0.0", "1.0"})
_URL = re.compile(r"([a-zA-Z][\w+.-]*)://([^/?#]*@)?([^/?#]*)([^#]*)")
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}
# A Unix time above this is in milliseconds: as seconds, it would be past the year 5000.
_MILLISECONDS_FROM = 1e11


def decode_json(value: bytes) -> Any:
    try:
        return msgspec.json.decode(value.removeprefix(b"\xef\xbb\xbf"))
    except RecursionError:
        raise BadRecord("not_json", "the JSON is nested too deeply") from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise BadRecord("not_json", f"not valid UTF-8 JSON: {error}") from None


def decode_page(value: bytes) -> Page:
    """The page in a JSON document."""
    try:
        page = _decode(value)
    except msgspec.DecodeError, UnicodeError, RecursionError:
        return convert_page(decode_json(value))
    # The slow way names what is wrong, or finds that the fields are there and empty.
    return page if page.text or page.html or page.title or page.labels else convert_page(decode_json(value))


def convert_page(fields: Mapping[str, Any]) -> Page:
    """The page in a mapping with the input record's fields."""
    try:
        page = msgspec.convert(fields, Page)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise BadRecord("wrong_type", f"not a page: {error}") from None
    if page.text is None and _MEANINGFUL_FIELDS.isdisjoint(fields):
        found = ", ".join(list(fields)[:30]) or "none"
        raise BadRecord("no_content", f"no title, text, html, labels or deleted field; its fields are: {found}")
    return page


def page_id(page: Page, key: str | None = None) -> str:
    """A page's identity: its id, else its URL, else the record's key."""
    if page.id or page.id == 0:
        identity = _as_text(page.id)
    elif page.url:
        identity = canonical_url(page.url)
    elif key:
        identity = canonical_url(key)
    else:
        raise BadRecord("no_id", "the page has no id, url or record key")
    if len(identity) > limits.ID_CHARACTERS:
        raise BadRecord("too_large", f"the id is over {limits.ID_CHARACTERS} characters")
    return identity


def canonical_url(url: str) -> str:
    """The URL without its fragment, its default port and the case of its host. Other text is left as it is."""
    parts = _URL.match(url.strip())
    if parts is None:
        return url
    scheme, user, host, rest = parts.groups("")
    scheme = scheme.lower()
    host = host.lower().removesuffix(_DEFAULT_PORTS.get(scheme, ""))
    return f"{scheme}://{user}{host}{rest if rest.startswith('/') else '/' + rest}"


def host_of(url: str) -> str:
    parts = _URL.match(url.strip())
    return parts[3].lower().removeprefix("www.") if parts else ""


def labels_of(page: Page) -> tuple[str, ...]:
    labels = page.label if page.labels is None else page.labels
    if not isinstance(labels, tuple):
        return () if labels is None or labels == "" else (_as_text(labels),)
    if len(labels) > limits.LABELS_PER_PAGE:
        raise BadRecord("too_many_labels", f"{len(labels)} labels, and the limit is {limits.LABELS_PER_PAGE}")
    texts = tuple(map(_as_text, labels))
    if len(texts) > 1 and sum(map(len, texts)) > limits.LABELS_CHARACTERS:
        raise BadRecord("too_large", f"the labels are over {limits.LABELS_CHARACTERS} characters together")
    # 0 and 1, in that order, may well be the numbers of two classes.
    if len(texts) > 1 and _BITS.issuperset(texts) and texts != ("0", "1"):
        raise BadRecord("bad_label", "the labels look like a one-hot vector; give only the page's own labels")
    return texts


def read_page(page: Page, key: str | None = None) -> Reading:
    """Check a page and extract its text. Raises BadRecord."""
    identity, labels = page_id(page, key), labels_of(page)
    fetched_at = None if page.fetched_at is None or page.fetched_at == "" else _moment(page.fetched_at)
    title, description, text, skipped = page.title, page.description, page.text, page.skipped
    has_content = text is not None or page.html is not None or title is not None or description is not None
    if page.url and len(page.url) > limits.ID_CHARACTERS:
        raise BadRecord("too_large", f"the url is over {limits.ID_CHARACTERS} characters")
    if skipped and len(skipped) > limits.LABEL_CHARACTERS:
        raise BadRecord("too_large", f"the reason for skipping is over {limits.LABEL_CHARACTERS} characters")
    if page.html and not text and not skipped:
        content = read_html(page.html)
        title, description = title or content.title, description or content.description
        text, skipped = content.text, content.skipped
    return Reading(
        identity,
        page.url,
        title or "",
        description or "",
        text or "",
        labels,
        fetched_at,
        has_content,
        page.deleted is True,
        page.gone is True,
        skipped,
        page.pinned is True,
        page.undo is True,
    )


def read_question(page: Page) -> Reading:
    """A page that is only asked about, and so needs no id. Raises BadRecord."""
    if page.id or page.id == 0 or page.url:
        return read_page(page)
    return msgspec.structs.replace(read_page(page, _ANONYMOUS_ID), anonymous=True)


def _as_text(value: str | int | float) -> str:
    """Data frames write 2.0 for 2 in any column that has a gap."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _moment(value: str | int | float | None) -> datetime:
    try:
        if isinstance(value, int | float):
            return datetime.fromtimestamp(value / 1000 if value > _MILLISECONDS_FROM else value, UTC)
        moment = datetime.fromisoformat(str(value).strip().upper())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except ValueError, OverflowError, OSError:
        raise BadRecord("bad_time", f"fetched_at is neither ISO 8601 nor Unix time: {value!r}") from None
