"""A page's label changes, the labels that follow from them, and how to take some back."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

import msgspec

from taxond_core import limits
from taxond_core.pages.messages import Version


class LabelChange(msgspec.Struct, frozen=True, array_like=True, gc=False):
    labels: tuple[str, ...]
    version: Version
    # When it was logged, in microseconds.
    at: int
    source: str
    pinned: bool = False
    undo: bool = False


# In the order of arrival. Which changes count follows from their versions alone.
type History = tuple[LabelChange, ...]
Outcome = Literal["changed", "confirmed", "overruled", "outdated"]


class Step(NamedTuple):
    """A change, with the page's labels before and after it."""

    change: LabelChange
    before: tuple[str, ...]
    after: tuple[str, ...]
    outcome: Outcome


def newest(history: History, pinned: bool) -> LabelChange | None:
    """The newest of the pinned changes, or of the others."""
    found = None
    for change in history:
        if change.pinned == pinned and (found is None or change.version >= found.version):
            found = change
    return found


def in_force(history: History) -> LabelChange | None:
    """The change that gives the page its labels: the newest pinned one, unless that is empty, else the newest."""
    if len(history) < 2:
        return history[0] if history and history[0].labels else None
    return next((change for pinned in (True, False) if (change := newest(history, pinned)) and change.labels), None)


def labels_in(history: History) -> tuple[str, ...]:
    change = in_force(history)
    return change.labels if change else ()


def recorded(history: History, change: LabelChange) -> History:
    """The history with one more change. It is the same object if that change is in it already."""
    if not history:
        return (change,)
    if any(
        old.version == change.version or (_repeats(old, change) and old.version > change.version) for old in history
    ):
        return history
    current = newest(history, change.pinned)
    if current is not None and _repeats(current, change):
        # A crawler that sends the same labels every day must not push the real changes out.
        return tuple(msgspec.structs.replace(old, version=change.version) if old is current else old for old in history)
    history = (*history, change)
    while _is_too_long(history) and (spare := [old for old in history if old is not newest(history, old.pinned)]):
        history = tuple(old for old in history if old is not spare[0])
    return history


def steps(history: History) -> Iterator[Step]:
    before: tuple[str, ...] = ()
    for count, change in enumerate(history, 1):
        so_far = history[:count]
        after = labels_in(so_far)
        outcome: Outcome = "changed"
        if after == before:
            is_newest = change is newest(so_far, change.pinned)
            outcome = "confirmed" if change.labels == after else "overruled" if is_newest else "outdated"
        yield Step(change, before, after, outcome)
        before = after


def undoing(history: History, unwanted: Callable[[LabelChange], bool]) -> list[LabelChange]:
    """The changes that take the unwanted ones back, each with the version that it must beat.

    Where someone has changed the labels since, there is nothing to take back.
    """
    reversals = []
    for pinned in (False, True):
        changes = sorted((change for change in history if change.pinned == pinned), key=lambda change: change.version)
        if changes and (labels := _labels_without(changes, unwanted)) != changes[-1].labels:
            reversals.append(msgspec.structs.replace(changes[-1], labels=labels, undo=True))
    return reversals


def _labels_without(changes: list[LabelChange], unwanted: Callable[[LabelChange], bool]) -> tuple[str, ...]:
    """The labels if the unwanted changes had never come. An undo that stays stands for the change that it put back."""
    changes = changes.copy()
    while changes:
        if unwanted(last := changes.pop()):
            continue
        put_back = [at for at, change in enumerate(changes) if last.undo and change.labels == last.labels]
        if not put_back:
            return last.labels
        del changes[put_back[-1] + 1 :]
    return ()


def _repeats(old: LabelChange, new: LabelChange) -> bool:
    return (old.labels, old.source, old.pinned, old.undo) == (new.labels, new.source, new.pinned, new.undo)


def _is_too_long(history: History) -> bool:
    characters = sum(len(label) for change in history for label in change.labels)
    return len(history) > limits.HISTORY_CHANGES or characters > limits.HISTORY_CHARACTERS
