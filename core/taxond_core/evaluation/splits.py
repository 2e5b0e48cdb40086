"""Ways to divide labelled pages into what is learned and what is asked."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from xxhash import xxh3_64_intdigest

from taxond_core.errors import TaxondError
from taxond_core.pages.page import Reading, host_of

_STREAM_STEPS = 20


class Step(NamedTuple):
    learn: Sequence[Reading]
    ask: Sequence[Reading]


# One classifier goes through a run's steps, and gives one value for each figure.
type Run = list[Step]


def given_split(train: Sequence[Reading], test: Sequence[Reading], by_host: bool) -> list[Run]:
    """Test pages that are also training pages, or share their host if that is asked for, are left out."""
    seen = {_group(page, by_host) for page in train}
    unseen = [page for page in test if _group(page, by_host) not in seen]
    if not unseen:
        raise TaxondError(
            f"every test page shares its {'host' if by_host else 'id'} with a training page; give other files"
        )
    return [[Step(train, unseen)]]


def hold_out(pages: Sequence[Reading], share: float, repeats: int, by_host: bool) -> list[Run]:
    groups: dict[str, list[Reading]] = {}
    for page in pages:
        groups.setdefault(_group(page, by_host), []).append(page)
    runs = []
    for seed in range(repeats):
        held, size = set(), 0
        for name in sorted(groups, key=lambda name: xxh3_64_intdigest(name.encode(errors="replace"), seed)):
            # One large host must not take most of the pages with it.
            if size < share * len(pages) and size + len(groups[name]) <= (1 + share) / 2 * len(pages):
                held.add(name)
                size += len(groups[name])
        if not held:
            raise TaxondError(f"there are too few {'hosts' if by_host else 'pages'} to hold any out; give more")
        learned = [page for page in pages if _group(page, by_host) not in held]
        runs.append([Step(learned, [page for name in sorted(held) for page in groups[name]])])
    return runs


def stream_order(pages: Sequence[Reading]) -> list[Run]:
    """Each stretch of the pages is asked of a model that has learned all before it."""
    size = -(-len(pages) // _STREAM_STEPS)
    stretches = [pages[first : first + size] for first in range(0, len(pages), size)]
    steps, seen = [], set[str]()
    for learned, asked in pairwise(stretches):
        seen.update(page.id for page in learned)
        steps.append(Step(learned, [page for page in asked if page.id not in seen]))
    if not any(step.ask for step in steps):
        raise TaxondError("there are too few pages for a stream; give more")
    return [steps]


def _group(page: Reading, by_host: bool) -> str:
    return (by_host and host_of(page.url or "")) or page.id
