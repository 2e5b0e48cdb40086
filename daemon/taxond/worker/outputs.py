"""What a batch publishes, worked out from its pages' states. It does no I/O."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

import msgspec

from taxond.directory.entries import Entry, saved_state
from taxond.kafka import headers
from taxond.kafka.records import Outgoing
from taxond_core.pages.history import in_force
from taxond_core.pages.messages import Content, Message, as_datetime
from taxond_core.pages.page import Page
from taxond_core.pages.records import PageState
from taxond_core.ranking.answers import Answer, Answerer, Placement, keywords_of

Step = tuple[Message, PageState]
_BY_THE_MODEL = ("assigned", "unplaced")
_encode = msgspec.json.Encoder().encode
# The pages of one file or one request share a time.
_moment = lru_cache(256)(as_datetime)


@dataclass
class Outputs:
    assignments: list[Outgoing] = field(default_factory=list)
    pending: list[Outgoing] = field(default_factory=list)
    # Each message that got an assignment, with None for a null.
    answers: list[tuple[Message, Answer | None]] = field(default_factory=list)
    # By key, the last step of each page, with None for a page that is forgotten.
    entries: dict[bytes, tuple[Message, PageState, Entry | None]] = field(default_factory=dict)


def outputs_of(steps: Sequence[Step], answerer: Answerer, is_usable: bool, with_entries: bool) -> Outputs:
    """Every answer is of the page as it now stands, whatever the message said, so a late one misleads nobody."""
    outputs = Outputs()
    ranked = answerer.rank([_words_to_rank(state, is_usable) if not m.skipped else b"" for m, state in steps])
    for (message, state), assigned, ranking, novelty in zip(steps, *ranked, strict=True):
        answer = _answer(message, state, answerer, assigned, ranking, novelty)
        waits = not is_usable and state.content is not None and answer is not None and answer.status in _BY_THE_MODEL
        if with_entries and not message.skipped:
            outputs.entries[message.key] = message, state, _entry(message, state, answer, waits, answerer)
        if message.envelope.source is None or _has_nothing_to_say(message, state):
            continue
        if waits and state.content:
            outputs.pending.append(pending_record(message.id, state.content))
        else:
            outputs.assignments.append(Outgoing(message.id.encode(), _encode(answer) if answer else None))
            outputs.answers.append((message, answer))
    return outputs


def assignment_in(entry: Entry) -> list[Outgoing]:
    """For consumers whose last answer was given without knowing all of the page."""
    if entry.status in ("gone", "pending"):
        return []
    answer = msgspec.convert(entry, Answer, from_attributes=True)
    return [Outgoing(entry.id.encode(), _encode(answer))]


def pending_record(page_id: str, content: Content) -> Outgoing:
    page = Page(page_id, content.url, content.title or None, content.description or None, content.text)
    about: dict[str, object] = {headers.VERSION: content.version}
    if (source := content.source) is not None:
        about |= {headers.TOPIC: source.topic, headers.PARTITION: source.partition, headers.OFFSET: source.offset}
    return Outgoing(page_id.encode(), _encode(page), headers.encode_headers(about))


def _words_to_rank(state: PageState, is_usable: bool) -> bytes:
    if not (is_usable or state.record.history):
        return b""
    return state.content.words if state.content else state.record.words


def _has_nothing_to_say(message: Message, state: PageState) -> bool:
    """A removal that is older than content which is not at hand leaves that content's answer standing."""
    is_blank = state.content is None and not state.record.words and not state.record.labels
    return is_blank and message.labels is None and not message.skipped and state.is_present


def _answer(
    message: Message,
    state: PageState,
    answerer: Answerer,
    assigned: tuple[Placement, ...],
    ranking: tuple[Placement, ...],
    novelty: float | None,
) -> Answer | None:
    source, model = message.envelope.origin or message.envelope.source, answerer.version
    if message.skipped:
        moment = _moment(message.version[0])
        return Answer(message.id, message.url, moment, "skipped", model, (), (), (), None, message.skipped, source)
    if not state.is_present:
        return None
    record, content = state.record, state.content
    status, nodes = answerer.place(record, assigned)
    # Consumers keep a page's newest answer, so it has the time of all that it reflects.
    is_outdated = content is not None and content.version < record.seen and status != "labelled"
    time = (content.version if content and is_outdated else state.latest)[0]
    url = (content.url if content else message.url) or record.url
    return Answer(
        message.id, url, _moment(time), status, model, nodes, ranking, keywords_of(nodes), novelty, None, source
    )


def _entry(message: Message, state: PageState, answer: Answer | None, waits: bool, answerer: Answerer) -> Entry | None:
    record, content = state.record, state.content
    labels: tuple[str, ...] = ()
    pinned = False
    if record.history and (change := in_force(record.history)):
        labels, pinned = answerer.taxonomy.current_labels(change.labels), change.pinned
    if answer is None or answer.status == "skipped":
        if not record.history:
            return None
        return Entry(
            id=message.id,
            url=record.url,
            fetched_at=_moment(state.latest[0]),
            status="gone",
            model=answerer.version,
            nodes=(),
            ranking=(),
            keywords=(),
            novelty=None,
            source=None,
            title="",
            description="",
            text="",
            labels=labels,
            pinned=pinned,
            state=saved_state(state),
        )
    return Entry(
        answer.id,
        content.url if content else answer.url,
        answer.fetched_at,
        "pending" if waits else answer.status,
        answer.model,
        () if waits else answer.nodes,
        () if waits else answer.ranking,
        () if waits else answer.keywords,
        None if waits else answer.novelty,
        content.source if content else None,
        content.title if content else "",
        content.description if content else "",
        content.text if content else "",
        labels,
        pinned,
        saved_state(state),
    )
