"""taxond as a library: the daemon's logic, in memory."""

import time
from collections.abc import Callable, Iterable, Mapping
from itertools import count
from os import PathLike
from typing import TYPE_CHECKING, Self, cast

from taxond_core.arrays.memory import without_collections
from taxond_core.assembly import new_answerer, new_learner
from taxond_core.counts.word_counts import WordCounts, count_changes
from taxond_core.errors import TaxondError
from taxond_core.model_file import SavedModel, load_model, save_model
from taxond_core.models.options import DEFAULT_THRESHOLD, ModelOptions
from taxond_core.pages.history import LabelChange
from taxond_core.pages.inputs import AnyPage, read_any
from taxond_core.pages.learning import apply_messages, with_node_ids
from taxond_core.pages.messages import NEVER, Envelope, messages_of, page_key
from taxond_core.pages.page import Reading, canonical_url
from taxond_core.pages.records import UNKNOWN, PageRecord, PageState
from taxond_core.ranking.answers import Answer, Answerer
from taxond_core.ranking.model import Model
from taxond_core.taxonomy import Taxonomy
from taxond_core.taxonomy.labels import resolve_all

if TYPE_CHECKING:
    from taxond_core.encoder.learner import EncoderLearner


class Classifier:
    """Learns labelled pages and files others. A page is a mapping with the fields of the input record.

    `model`, `measure` and `vector_size` choose the kind of model. A node is assigned to a page if its probability is
    at least the `threshold`. Without a `taxonomy`, the labels make one. An `encoder` is "english",
    "multilingual", a name on the Hugging Face hub or a folder; it helps with few labels and with other languages.

    >>> classifier = Classifier()
    >>> classifier.learn([
    ...     {"id": "a", "text": "A telescope shows the stars of a distant galaxy", "labels": ["Science/Astronomy"]},
    ...     {"id": "b", "text": "Knead the dough and bake the bread", "labels": ["Food/Baking"]},
    ... ])
    >>> classifier.refresh()
    >>> classifier.classify([{"text": "Which telescope is best for a faint galaxy?"}])[0].ranking[0].id
    'Science/Astronomy'
    """

    def __init__(
        self,
        model: str = "linear",
        measure: str | None = None,
        vector_size: float | None = None,
        threshold: float = DEFAULT_THRESHOLD,
        taxonomy: Taxonomy | None = None,
        encoder: str | PathLike[str] | None = None,
    ) -> None:
        self.options = ModelOptions(model, measure, vector_size, str(encoder) if encoder else None)
        self.taxonomy = Taxonomy() if taxonomy is None else taxonomy.copy()
        self.answerer = Answerer(None, self.taxonomy, _checked(threshold))
        self._learner = new_learner(self.options, threshold)
        self._encoder_learner = cast("EncoderLearner", self._learner) if encoder else None
        self._states: dict[bytes, PageState] = {}
        # Asking this is quicker than hashing the id of every page that is classified.
        self._known_ids: set[str] = set()
        self._positions = count(1)
        # A classifier that was loaded from a file has its pages' labels, but not their words.
        self._saved_labels: Mapping[bytes, tuple[str, ...]] | None = None

    @classmethod
    def load(cls, path: str | PathLike[str], threshold: float | None = None, encoder: str | None = None) -> Self:
        """A classifier that answers exactly as the saved one did. It cannot learn, since the file holds no pages.

        A model's encoder is loaded by the name that it had. If it lies elsewhere here, `encoder` says where.
        """
        return cls.from_saved(load_model(path, None if threshold is None else _checked(threshold), encoder))

    @classmethod
    def from_saved(cls, saved: SavedModel) -> Self:
        """The same from a model in memory, such as the daemon's."""
        classifier = cls()
        classifier.answerer, classifier.taxonomy = saved.answerer, saved.answerer.taxonomy
        classifier.options, classifier._saved_labels = saved.options, saved.labels
        return classifier

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model of the last refresh to one file, with the taxonomy and the threshold."""
        labels = self._saved_labels or {key: s.record.labels for key, s in self._states.items() if s.record.labels}
        save_model(path, SavedModel(self.answerer, self.options, labels))

    @property
    def learned_pages(self) -> int:
        return self.model.pages if self.model and self._saved_labels is not None else len(self._learner.examples)

    @property
    def model(self) -> Model | None:
        """The model of the last refresh."""
        return self.answerer.model

    def learn(self, pages: Iterable[AnyPage]) -> None:
        """Learn, relabel or forget, as each page says. A bad page raises BadRecord, and then none is learned.

        With an encoder, pages without labels are observed.
        """
        self._check_can_learn()
        self._learn(read_any(pages, asked=False))

    @without_collections()
    def _learn(self, readings: list[Reading]) -> None:
        for labels in {page.labels for page in readings}:
            resolve_all(self.taxonomy, labels)
        now = time.time_ns() // 1000
        envelopes = [Envelope(now, next(self._positions), "library") for _ in readings]
        messages = messages_of([with_node_ids(page, self.taxonomy) for page in readings], envelopes)
        for key, state in apply_messages(messages, self._states).states.items():
            if state.record is not UNKNOWN:
                self._states[key] = PageState(state.record)
                self._learner.put(key, state.record.example)
                if state.record.id is not None:
                    self._known_ids.add(state.record.id)
        if self._encoder_learner:
            self._encoder_learner.crawl.follow(messages)

    def observe(self, pages: Iterable[AnyPage]) -> None:
        """Show the encoder what the crawl looks like, which helps while labels are scarce. Labels are ignored."""
        self._check_can_learn()
        if self._encoder_learner:
            self._encoder_learner.crawl.observe(read_any(pages, asked=True))

    def forget(self, page_ids: Iterable[str]) -> None:
        ids = [page_ids] if isinstance(page_ids, str) else page_ids
        self.learn(Reading(id_ if page_key(id_) in self._states else canonical_url(id_), deleted=True) for id_ in ids)

    @without_collections()
    def refresh(self, full: bool = False, progress: Callable[[int, int], None] | None = None) -> None:
        """Bring the model up to date with what has been learned.

        A small change becomes a patch, and costs only what changed. A `full` refresh fits a new base in any case,
        which leaves no trace of pages that were forgotten or corrected. An encoder tells `progress` how many texts it
        has encoded, and how many there are.
        """
        self._check_can_learn()
        if self._encoder_learner:
            self._encoder_learner.progress = progress
        if full or self._learner.needs_fit(self.taxonomy):
            self._learner.fit(self.counts(), self.taxonomy)
        elif self._learner.patch(self.taxonomy) is None and self.answerer.taxonomy is self.taxonomy:
            return
        last = self.answerer
        self.answerer = new_answerer(self._learner.model, self.taxonomy, last.threshold, last.version + 1, last)

    def classify(self, pages: Iterable[AnyPage]) -> list[Answer]:
        """Answer the pages as the daemon would, and learn nothing. A page with no id or URL gets the id "page"."""
        if self.model is None:
            raise TaxondError("there is no model yet; call learn and then refresh")
        readings = read_any(pages, asked=True)
        return self.answerer.preview(readings, [self._record(page.id) for page in readings])

    def labels_of(self, page_id: str) -> tuple[str, ...]:
        """The node ids that a page is labelled with, or none."""
        return self.taxonomy.current_labels(self._record(page_id).labels)

    def counts(self) -> dict[str, WordCounts]:
        """The word counts of each node that holds pages."""
        return {node: counts for node, (_, counts) in count_changes((), self._learner.examples.values()).items()}

    def _record(self, page_id: str) -> PageRecord:
        if self._saved_labels and (labels := self._saved_labels.get(page_key(page_id))):
            return PageRecord(history=(LabelChange(labels, NEVER, 0, "file"),))
        return self._states[page_key(page_id)].record if page_id in self._known_ids else UNKNOWN

    def _check_can_learn(self) -> None:
        if self._saved_labels is not None:
            raise TaxondError("a loaded model cannot learn, since its file holds no pages; start a new Classifier")


def _checked(threshold: float) -> float:
    if not 0 < threshold <= 1:
        raise TaxondError(f"the threshold is {threshold}; it must be above 0 and at most 1")
    return threshold
