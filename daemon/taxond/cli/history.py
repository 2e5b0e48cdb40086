"""`taxond history` and `taxond undo`."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime

import click

from taxond.cli.declare import WHEN, command, json_option, yes_option
from taxond.cli.terminal import confirm, print_json, progress, say, unix_time, wants_json
from taxond.editing import Reversal, chosen, plan_undo, submit_undo, wait_until_learned
from taxond.logs import printable
from taxond.servers import Servers
from taxond.settings import SERVERS, Settings
from taxond.store.history import Batch, read_batches
from taxond.store.mirror import Mirror
from taxond_core.errors import TaxondError, counted
from taxond_core.pages.history import LabelChange, Step, steps
from taxond_core.pages.messages import as_datetime
from taxond_core.pages.records import PageRecord
from taxond_core.taxonomy import Taxonomy
from taxond_core.taxonomy.paths import shown_path

_OUTCOMES = ("changed", "confirmed", "overruled", "outdated", "forgotten")
_SHOWN_MOVES, _WAIT_SECONDS = 10, 30

_until_option = click.option("--until", metavar="WHEN", help="Only changes before this time.")
_source_option = click.option("--source", metavar="NAME", help="Only changes from this file, topic or editor.")


@command(SERVERS)
@click.option("--since", metavar="WHEN", help=f"Only changes from {WHEN}.")
@_until_option
@_source_option
@click.option("--pages", "each_page", is_flag=True, help="List each page's change, with what was there before.")
@json_option
async def history(
    settings: Settings, since: str | None, until: str | None, source: str | None, each_page: bool, as_json: bool
) -> None:
    """A line is what one source did without a pause, oldest first."""
    start, end = unix_time(since) if since else 0, unix_time(until) if until else float("inf")
    async with Servers(settings) as servers:
        await servers.open_state()
        if each_page:
            await _print_changes(servers, chosen(start, end, source), wants_json(as_json))
            return
        batches = [
            batch for batch in await read_batches(servers.store, start, end, 10**6) if source in (None, batch.source)
        ]
    batches.sort(key=lambda batch: batch.since)
    if wants_json(as_json):
        for batch in batches:
            print_json(batch)
    elif batches:
        _print_batches(batches)
    else:
        say("no labels were changed")


@command(SERVERS)
@click.option("--since", required=True, metavar="WHEN", help=f"Take back the changes from {WHEN}.")
@_until_option
@_source_option
@yes_option
async def undo(settings: Settings, since: str, until: str | None, source: str | None, yes: bool) -> None:
    """Each page gets the labels that it had before, unless someone has changed them since."""
    unwanted = chosen(unix_time(since), None if until is None else unix_time(until), source)
    async with Servers(settings) as servers:
        await servers.open_state()
        with progress("looking for changes"):
            found = await plan_undo(servers.store, unwanted)
        if not found:
            raise TaxondError("no label change matches; `taxond history` lists the sources and their times")
        reversals = [reversal for reversal in found if reversal.changes]
        _show_plan(reversals, len(found) - len(reversals), await servers.taxonomy.catch_up())
        if not reversals:
            return
        confirm(f"Take back the changes to {counted(len(reversals), 'page')}?", yes)
        with progress("undoing"):
            places = await submit_undo(servers, reversals, "undo")
            is_done = await wait_until_learned(servers, places, _WAIT_SECONDS)
    done = "undone" if is_done else f"sent to {settings.pages_topic}, where no worker has reached it yet"
    say(f"{done}; `taxond history --source undo` shows this undo, which can be undone in turn")


async def _print_changes(servers: Servers, wanted: Callable[[LabelChange], bool], as_json: bool) -> None:
    def view(record: PageRecord) -> list[tuple[Step, str]] | None:
        return [(step, record.id or "") for step in steps(record.history) if wanted(step.change)] or None

    await (mirror := Mirror(servers.store, view)).catch_up()
    for (change, before, after, outcome), page_id in sorted(
        (found for page in mirror.pages.values() for found in page), key=lambda found: found[0].change.at
    ):
        at = as_datetime(change.at)
        if as_json:
            what = {"labels": change.labels, "pinned": change.pinned, "before": before, "after": after}
            print_json({"at": at, "source": change.source, "id": page_id, "outcome": outcome} | what)
        else:
            move = f"{', '.join(before) or 'none'} -> {', '.join(change.labels) or 'none'}"
            print(printable(f"{_time(at)}  {change.source}  {outcome}  {page_id}  {move}"))


def _print_batches(batches: Sequence[Batch]) -> None:
    print(f"{'since':<22}{'until':<20}{''.join(f'{name:>11}' for name in _OUTCOMES)}  source")
    for batch in batches:
        figures = "".join(f"{getattr(batch, name):>11}" for name in _OUTCOMES)
        print(printable(f"{_time(batch.since)}  {_time(batch.until)}{figures}  {batch.source}"))


def _show_plan(reversals: Sequence[Reversal], left_alone: int, taxonomy: Taxonomy) -> None:
    def shown(labels: tuple[str, ...]) -> str:
        return ", ".join(shown_path(taxonomy.path(node)) for node in taxonomy.current_labels(labels)) or "no label"

    moves = Counter([(reversal.before, reversal.after) for reversal in reversals])
    for (before, after), pages in moves.most_common(_SHOWN_MOVES):
        say(f"{counted(pages, 'page'):>14}: {shown(before)} -> {shown(after)}")
    if others := sum(pages for _, pages in moves.most_common()[_SHOWN_MOVES:]):
        say(f"{counted(others, 'page'):>14}: other changes")
    if left_alone:
        say(f"{counted(left_alone, 'page'):>14}: left alone, as changed since or the same before")


def _time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"
