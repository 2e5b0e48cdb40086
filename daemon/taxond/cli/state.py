"""`taxond status`, `backup`, `restore`, `reset` and `check`."""

from argparse import Namespace
from contextlib import closing
from pathlib import Path

import msgspec

from taxond.cli.terminal import confirm, file_to_write, print_json, progress, say, wants_json
from taxond.kafka.topics import Topics
from taxond.logs import printable
from taxond.settings import Settings
from taxond.status import live_workers, read_backlog, status_of
from taxond.store.backup import is_backup, restore_backup, verify_backup, write_backup
from taxond.store.check import check_counts
from taxond.store.connection import Store
from taxond.store.models import read_manifest
from taxond.store.taxonomy import TaxonomyCopy
from taxond_core.errors import TaxondError


def status(settings: Settings, arguments: Namespace) -> None:
    store = Store(settings)
    summary, manifest = read_manifest(store)
    nodes = len(TaxonomyCopy(store).catch_up(summary))
    with closing(Topics(settings)) as topics:
        found = status_of(summary, manifest, nodes, read_backlog(settings, topics), live_workers(store))
    if wants_json(arguments.json):
        print_json(found)
        return
    for name, value in (msgspec.to_builtins(found) | {"workers": len(found.workers)}).items():
        print(f"{name.replace('_', ' '):<20}{'-' if value is None else value}")
    for worker in found.workers:
        print(printable(f"  {worker.name}: {'; '.join(worker.troubles) or 'well'}"))


def backup(settings: Settings, arguments: Namespace) -> None:
    path = file_to_write(arguments.file)
    if path.exists() and path.stat().st_size and not is_backup(path):
        raise TaxondError(f"{path} exists and is no taxond backup; name a new file to write to")
    with progress("backing up"):
        header = write_backup(Store(settings), path)
    say(f"saved {header.learned_pages} learned pages and {len(header.taxonomy.nodes)} nodes to {path}")


def restore(settings: Settings, arguments: Namespace) -> None:
    store, path = Store(settings), Path(arguments.file)
    with progress("verifying"):
        header = verify_backup(path)
    store.check_server()
    made = f"{header.made_at:%Y-%m-%d %H:%M} UTC"
    confirm(
        f"Replace all that {settings.name!r} has learned with the {header.learned_pages} pages of {made}?",
        arguments.yes,
    )
    with progress("restoring"):
        restore_backup(store, path, header)
    say(f"restored {header.learned_pages} learned pages; workers learn the rest from the topics")


def reset(settings: Settings, arguments: Namespace) -> None:
    store = Store(settings)
    store.check_server()
    confirm(f"Delete the pages, taxonomy and model of {settings.name!r} from {settings.redis_address}?", arguments.yes)
    store.wipe()
    store.reopen()
    say("the state is empty; workers learn again from what the topics still hold")


def check(settings: Settings, arguments: Namespace) -> int:
    with progress("checking"):
        faults = list(check_counts(Store(settings), arguments.repair))
    for fault in faults:
        print(printable(fault))
    if not faults:
        say("the counts agree with the page records")
    else:
        say(f"repaired {len(faults)} figures" if arguments.repair else "run `taxond check --repair` to recompute them")
    return 1 if faults and not arguments.repair else 0
