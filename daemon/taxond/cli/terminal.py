"""Talking to the person at the terminal: progress, questions, times, files and answers."""

import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from taxond.logs import printable
from taxond_core.errors import TaxondError

_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


@contextmanager
def progress(description: str, total: int | None = None, shown: bool = True) -> Iterator[Callable[[int], None]]:
    """A bar on standard error if that is a terminal. It yields the function that advances it."""
    with _bar(description, total, shown) as update:
        yield lambda amount: update(advance=amount)


@contextmanager
def progress_to(description: str) -> Iterator[Callable[[int, int], None]]:
    """The same for work that reports how much is done, and of how much."""
    with _bar(description, None, True) as update:
        yield lambda done, total: update(completed=done, total=total)


@contextmanager
def _bar(description: str, total: int | None, shown: bool) -> Iterator[Callable[..., None]]:
    if not (shown and sys.stderr.isatty()):
        yield lambda **_: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        yield partial(bar.update, bar.add_task(escape(printable(description)), total=total))


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def confirm(question: str, already: bool) -> None:
    if already:
        return
    if not sys.stdin.isatty():
        raise TaxondError(f"{question} Nothing was changed; add --yes to confirm")
    print(f"{printable(question)} [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise TaxondError("nothing was changed")


def file_to_write(name: str, inputs: Iterable[str | None] = ()) -> Path:
    """Checked ahead, so that long work is not done for nothing."""
    path = Path(name)
    if not path.parent.is_dir() or (path.exists() and not path.is_file()):
        raise TaxondError(f"cannot write {path}; name a file in a folder that exists")
    if path.exists() and any(other and Path(other).exists() and path.samefile(other) for other in inputs):
        raise TaxondError(f"{path} is also a file to read; name another to write")
    return path


def unix_time(when: str) -> float:
    if age := re.fullmatch(r"(\d+(?:\.\d+)?)([smhd])", when):
        return time.time() - float(age[1]) * _UNIT_SECONDS[age[2]]
    try:
        moment = datetime.fromisoformat(when)
    except ValueError:
        raise TaxondError(f"{when!r} is no time; give an ISO 8601 time, or an age such as 30m, 12h or 7d") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def wants_json(asked: bool) -> bool:
    return asked or not sys.stdout.isatty()


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")


def print_assignments(records: list[Any], as_json: bool) -> None:
    """Records of the output topic. A forgotten page, whose value is null, is shown by its id."""
    for record in records:
        value = record.value or msgspec.json.encode(
            {"id": (record.key or b"").decode(errors="replace"), "deleted": True}
        )
        sys.stdout.buffer.write(
            (value if as_json else printable(_summary(msgspec.json.decode(value))).encode()) + b"\n"
        )
    sys.stdout.buffer.flush()


def _summary(answer: dict[str, Any]) -> str:
    status = answer.get("status", "forgotten")
    chances = status == "assigned"
    nodes = [" > ".join(node["path"]) + f" {node['probability']:.0%}" * chances for node in answer.get("nodes", [])]
    return f"{status:<9} {', '.join(nodes) or answer.get('reason', ''):<40} {answer.get('url') or answer['id']}"
