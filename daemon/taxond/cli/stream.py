"""`taxond feed` and `taxond tail`."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import click

from taxond.cli.declare import WHEN, command, files_argument, json_option
from taxond.cli.sources import Sources
from taxond.cli.terminal import print_assignments, say, unix_time, wants_json
from taxond.directory.catalog import Catalog
from taxond.directory.lookup import aim_at_known_pages
from taxond.inputs.formats import load_format
from taxond.kafka.reader import read_records
from taxond.kafka.submit import native_headers, page_record
from taxond.kafka.topics import Topics
from taxond.outage import Outage
from taxond.servers import Servers
from taxond.settings import INPUT, SERVERS, Settings
from taxond.store.connection import StateMissing
from taxond_core.errors import BadRecord, counted
from taxond_core.pages.page import Page, labels_of


@command(SERVERS, INPUT, "partitions")
@files_argument
@click.option("--pin", is_flag=True, help="The labels are a person's decision, which no crawl may overwrite.")
async def feed(settings: Settings, files: Sequence[str], pin: bool) -> int:
    """Each FILE is a file, a folder, or - for standard input."""
    sources, shape, topic = Sources(), load_format(settings.format, settings.labels_at), settings.pages_topic
    sent = labelled = 0
    async with Servers(settings) as servers:
        await asyncio.to_thread(servers.topics.create_missing, [topic])
        largest = await servers.producer.largest_record(topic)
        finder = _PageFinder(servers)
        for path in files:
            for batch in sources.pages(path, shape):
                await finder.aim([page for _, page in batch])
                records, file, about = [], None, native_headers(_name_of(path))
                for row, page in batch:
                    if row.file != file:
                        file, about = row.file, native_headers(_name_of(path), _saved_at(row.file, path))
                    try:
                        has_labels = bool(labels_of(page))
                        page.pinned = (pin and has_labels) or page.pinned
                        records.append(page_record(page, about, largest))
                        labelled += has_labels
                    except BadRecord as error:
                        sources.reject(row, error)
                sent += len(await servers.producer.send(topic, records))
    say(f"sent {counted(sent, 'page')} to {topic}, {labelled or 'none'} with labels")
    if labelled:
        say("`taxond history` shows how many of those changed, and how many lost to pinned or newer labels")
    return sources.exit_status()


class _PageFinder:
    """A row with labels and no text is a correction, which may be about a page that the directory has."""

    def __init__(self, servers: Servers) -> None:
        self._servers, self._catalog = servers, Catalog(servers.store)
        self._is_possible = True

    async def aim(self, pages: Sequence[Page]) -> None:
        if not self._is_possible:
            return
        corrections = [p for p in pages if (p.labels or p.label or p.deleted) and not (p.text or p.html)]
        try:
            await aim_at_known_pages(self._servers, self._catalog, corrections)
        except Outage as outage:
            self._is_possible = False
            if not isinstance(outage, StateMissing):
                say(f"rows without text are sent as they are, and not matched with the directory, since {outage}")


def _name_of(path: str) -> str:
    """The source that the history shows."""
    return "standard input" if path == "-" else Path(path).resolve().name


def _saved_at(*paths: str) -> int | None:
    """A row with no time is as old as its file, so feeding an old file again does not undo a later correction."""
    for path in map(Path, paths):
        if path.is_file():
            return min(path.stat().st_mtime_ns, time.time_ns()) // 1000 or 1
    return None


@command(SERVERS)
@click.option("--from-beginning", is_flag=True, help="Start with the oldest assignment.")
@click.option("--since", metavar="WHEN", help=f"Start at {WHEN}.")
@click.option("--once", is_flag=True, help="Print what the topic holds, and exit.")
@json_option
def tail(settings: Settings, from_beginning: bool, since: str | None, once: bool, as_json: bool) -> None:
    with closing(Topics(settings)) as topics:
        ends = topics.ends(topics.existing_partitions(settings.assignments_topic))
        if since:
            starts = topics.offsets_at(ends, unix_time(since))
        else:
            starts = topics.beginnings(ends) if from_beginning or once else ends
        for records in read_records(settings, topics, starts, ends if once else None):
            print_assignments(records, wants_json(as_json))
