"""The order of writes. The stream, the sweep and `taxond replay` all go through `Settler.settle`."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from taxond.directory.entries import Recalled, entry_record
from taxond.directory.rows import Indexed, make_rows
from taxond.kafka.dead_letters import Failure, send_dead_letters
from taxond.kafka.records import Partition, Record
from taxond.outage import Outage, persistently
from taxond.servers import Servers
from taxond.store.marks import Mark
from taxond.store.pages import Changes, read_pages, write_pages
from taxond.store.summary import Summary
from taxond.worker import metrics
from taxond.worker.outputs import Outputs, assignment_in, outputs_of
from taxond.worker.served import Served
from taxond.worker.standing import Standing
from taxond_core.errors import BadRecord
from taxond_core.pages.learning import Outcomes, apply_messages
from taxond_core.pages.messages import NEVER, Envelope, Message, Source, page_key
from taxond_core.pages.records import UNKNOWN
from taxond_core.taxonomy import Node, Taxonomy
from taxond_core.taxonomy.labels import resolve_all


@dataclass
class Work:
    messages: Sequence[Message]
    # The records that the messages came in, and those that gave none. Without records there are no dead letters.
    records: Sequence[Record] = ()
    failures: Sequence[Failure] = ()
    swept: Mapping[bytes, Recalled] = field(default_factory=dict)
    # A record that has had its answer gets another only if it changes something.
    was_answered: Callable[[Source], bool] = lambda _: False
    # The marks that were read, and those to put in their place.
    marks_before: Mapping[Partition, Mark] = field(default_factory=dict)
    marks: Mapping[Partition, Mark] = field(default_factory=dict)
    # Pages that a failed try has published. The next one must publish them again, to have the last word.
    published: set[bytes] = field(default_factory=set)


class Settled(NamedTuple):
    standing: Standing
    outputs: Outputs
    refusals: dict[Source, BadRecord]
    failures: list[Failure]


def revisit(page_id: str) -> Message:
    """A message that asks for nothing, so that the page is only looked at again."""
    return Message(page_id, page_key(page_id), NEVER, Envelope(0, 0, ""))


def repair_flags(summary: Summary, rows_may_dangle: bool = True) -> dict[str, object]:
    """These call for a sweep, and then for an entry for each labelled page that it did not find."""
    flags: dict[str, object] = {"sweep_wanted": summary.now, "backfill_wanted": summary.backfill_wanted or summary.now}
    return flags | {"rows_may_dangle": 1} if rows_may_dangle else flags


class Settler:
    def __init__(self, servers: Servers, served: Served, notice: Callable[[Outage], None] | None = None) -> None:
        """With `notice`, a write that Redis cannot take is tried until it can, and Kafka is not written meanwhile."""
        self._servers, self._served, self._notice = servers, served, notice
        self._has_directory = servers.settings.directory_pages > 0

    async def settle(self, work: Work) -> Settled | None:
        """None means that something else was written first. The caller then tries again with the same work.

        Kafka is written before Redis. So whoever succeeds in Redis has published after reading the page's latest
        state, and whoever fails publishes again: a page's last record is always its true one.
        """
        with metrics.STAGE_SECONDS.labels("learn").time():
            taxonomy, messages, refusals = await self._resolve_labels(work.messages)
            stored = await read_pages(self._servers.store, [message.key for message in messages])
            if any(stored.marks.get(partition) != mark for partition, mark in work.marks_before.items()):
                return None
            if await self._served.taxonomy(stored.summary) is not taxonomy:
                return None
            standing = Standing(stored, work.swept, self._has_directory)
            await standing.add_content(self._servers, messages)
            outcomes = apply_messages(messages, standing.states)
        with metrics.STAGE_SECONDS.labels("classify").time():
            outputs, changes = await self._plan(work, standing, outcomes)
        with metrics.STAGE_SECONDS.labels("publish").time():
            failures = _failures(work, refusals)
            changes.rows = await self._publish(work, standing, outputs, failures)
            is_written = await self._write(standing, changes)
        return Settled(standing, outputs, refusals, failures) if is_written else None

    async def _resolve_labels(
        self, messages: Sequence[Message]
    ) -> tuple[Taxonomy, list[Message], dict[Source, BadRecord]]:
        """The messages with node ids for labels, after growing the nodes that they need; and those that are refused."""
        taxonomy, is_synced = self._served.answerer.taxonomy, False
        while True:
            resolved, refusals, missing = _resolved(messages, taxonomy)
            if (missing or refusals) and not is_synced:
                # Another worker may have made the node, or Redis may have lost the edit that did.
                await self._servers.taxonomy_log.sync()
            elif missing:
                await self._servers.taxonomy_log.grow(missing)
            else:
                return taxonomy, resolved, refusals
            taxonomy, is_synced = await self._served.taxonomy(), True

    async def _plan(self, work: Work, standing: Standing, outcomes: Outcomes) -> tuple[Outputs, Changes]:
        summary, answerer = standing.stored.summary, self._served.answerer
        is_usable = self._served.is_usable(summary)

        def is_wanted(message: Message) -> bool:
            source, state = message.envelope.source, outcomes.states.get(message.key)
            if source is None or not work.was_answered(source) or message.key in work.published:
                return True
            return state is not None and standing.has_changed(message.key, state, is_usable)

        steps = [step for step in outcomes.steps if is_wanted(step[0])]
        outputs = (
            await asyncio.to_thread(outputs_of, steps, answerer, is_usable, self._has_directory) if steps else Outputs()
        )
        before = standing.stored.records
        records = {k: state.record for k, state in outcomes.states.items() if state.record != before.get(k, UNKNOWN)}
        deletions = [
            m for m, state in steps if m.removal == "deleted" and m.key in records and before.get(m.key, UNKNOWN).labels
        ]
        changes = Changes(records, marks=work.marks, deletions=[m for m in deletions if not records[m.key].history])
        for key, (message, state, entry) in list(outputs.entries.items()):
            if message.envelope.source is None:
                if key not in work.published and not standing.is_outdated(key, state, entry, answerer.taxonomy):
                    del outputs.entries[key]
                elif entry and is_usable and standing.is_mended(key, entry):
                    outputs.assignments += assignment_in(entry)
            elif standing.would_cover_text(message, state):
                changes.flags |= repair_flags(summary, rows_may_dangle=key in standing.heads)
                del outputs.entries[key]
            elif standing.may_be_old_copy(message):
                changes.flags["sweep_wanted"] = summary.now
            if message.removal:
                changes.flags["forgot_at"] = summary.now
        return outputs, changes

    async def _publish(
        self, work: Work, standing: Standing, outputs: Outputs, failures: list[Failure]
    ) -> dict[bytes, bytes]:
        """Returns the index rows that point to the new entries."""
        settings, producer, now = self._servers.settings, self._servers.producer, standing.stored.summary.now
        work.published.update(outputs.entries, [message.key for message, _ in outputs.answers])
        entries = [entry_record(message.id, entry, state) for message, state, entry in outputs.entries.values()]
        # All are awaited even if one fails, so that none can arrive after the next try's.
        places, *others = await asyncio.gather(
            producer.send(settings.directory_topic, entries),
            producer.send(settings.assignments_topic, outputs.assignments),
            producer.send(settings.pending_topic, outputs.pending),
            send_dead_letters(producer, settings, failures),
            return_exceptions=True,
        )
        for result in (places, *others):
            if isinstance(result, BaseException):
                raise result
        assert isinstance(places, list)
        rows, listed, listed_places = {}, {}, []
        for (key, (message, state, entry)), place in zip(outputs.entries.items(), places, strict=True):
            head = standing.heads.get(key)
            if entry is not None:
                seen_at = head.seen_at if head and message.envelope.source is None else now
                listed[key] = Indexed(entry, state.content.words if state.content else b"", seen_at, head)
                listed_places.append(place)
            elif head is not None:
                rows[key] = b""
        return (
            rows | dict(zip(listed, make_rows(list(listed.values()), listed_places), strict=True)) if listed else rows
        )

    async def _write(self, standing: Standing, changes: Changes) -> bool:
        if not (standing.stored.keys or changes.marks):
            return True

        async def write() -> bool:
            return await write_pages(self._servers.store, standing.stored, changes)

        return await (persistently(write, self._notice) if self._notice else write())


def _resolved(
    messages: Sequence[Message], taxonomy: Taxonomy
) -> tuple[list[Message], dict[Source, BadRecord], list[Node]]:
    resolved, refusals, missing = [], {}, dict[str, Node]()
    known: dict[tuple[str, ...], tuple[str, ...]] = {}
    for message in messages:
        try:
            if message.labels and message.labels not in known:
                known[message.labels], nodes = resolve_all(taxonomy, message.labels)
                missing.update({node.id: node for node in nodes})
            resolved.append(message.with_labels(known[message.labels]) if message.labels else message)
        except BadRecord as error:
            assert message.envelope.source is not None
            refusals[message.envelope.source] = error.with_traceback(None)
    return resolved, refusals, list(missing.values())


def _failures(work: Work, refusals: Mapping[Source, BadRecord]) -> list[Failure]:
    """A refused label is always reported, since it may have been a good one when it was first read."""
    failures = [
        f for f in work.failures if not work.was_answered(Source(f.record.topic, f.record.partition, f.record.offset))
    ]
    for record in work.records if refusals else ():
        if error := refusals.get(Source(record.topic, record.partition, record.offset)):
            failures.append(Failure(record, error))
    return sorted(failures, key=lambda failure: failure.record.offset)
