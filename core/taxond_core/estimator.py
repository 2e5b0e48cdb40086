"""taxond as a scikit-learn classifier."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np

from taxond_core.classifier import Classifier
from taxond_core.extras import needs_extra
from taxond_core.kernel import Array
from taxond_core.taxonomy import Taxonomy
from taxond_core.taxonomy.labels import resolve

with needs_extra("sklearn", "the estimator"):
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils import Tags
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d

_CONTENT_FIELDS = ("url", "title", "description", "text", "html")
_LEAST_PROBABILITY = 1e-4
_NOT_TEXT = "X holds numbers, but this classifier reads text; leave out the vectorizer"


class TaxondClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Predicts each page's likeliest class. It reads raw pages, so it needs no vectorizer before it.

    `X` holds texts, mappings with the input record's content fields, or is a data frame with such columns.
    `y` holds one class a page. A class such as "Science/Astronomy" is a path in a hierarchy.
    The parameters are those of `Classifier`, and `classifier_` is the fitted one.

    >>> texts = ["A telescope shows a distant galaxy", "Knead the dough and bake the bread"]
    >>> estimator = TaxondClassifier().fit(texts, ["Science/Astronomy", "Food/Baking"])
    >>> estimator.predict(["Which telescope is best?"]).tolist()
    ['Science/Astronomy']
    """

    def __init__(
        self,
        model: str = "linear",
        measure: str | None = None,
        vector_size: float | None = None,
        taxonomy: Taxonomy | None = None,
        encoder: str | None = None,
    ) -> None:
        self.model = model
        self.measure = measure
        self.vector_size = vector_size
        self.taxonomy = taxonomy
        self.encoder = encoder

    def fit(self, X: Any, y: Any) -> Self:
        rows, y = _rows(X), column_or_1d(y, warn=True)
        check_consistent_length(rows, y)
        if not rows or not all(isinstance(label, str | int | float | np.generic) and label == label for label in y):
            raise ValueError("y must give one class for each page, with none missing")
        check_classification_targets(y)
        classes, numbers, sizes = np.unique(y, return_inverse=True, return_counts=True)
        labels = [str(label) for label in classes]
        classifier = Classifier(**self.get_params(deep=False))
        # Each row is a page of its own, also where two share a URL.
        classifier.learn([row | {"id": at, "labels": [labels[numbers[at]]]} for at, row in enumerate(rows)])
        if not classifier.learned_pages:
            raise ValueError("no page in X has any text")
        classifier.refresh()
        self.classifier_, self.classes_, self.class_prior_ = classifier, classes, sizes / sizes.sum()
        # Where two classes spell one node, such as "Sport" and "sport", the commoner one is predicted.
        self._class_of_node = {
            resolve(classifier.taxonomy, labels[number])[0]: number for number in np.argsort(sizes, kind="stable")
        }
        return self

    def predict(self, X: Any) -> Array:
        """Each page's first-ranked class, however unsure. A page with no text gets the commonest class."""
        rankings = self._rankings(X)
        commonest = int(self.class_prior_.argmax())
        return np.asarray(self.classes_[[next(iter(ranking), commonest) for ranking in rankings]])

    def predict_proba(self, X: Any) -> Array:
        """A row for each page, which sums to 1. The classes outside its ranking share what the ranking leaves."""
        rankings = self._rankings(X)
        probabilities = np.tile(self.class_prior_, (len(rankings), 1))
        for row, ranking in zip(probabilities, rankings, strict=True):
            if ranking:
                # Rounding makes ties, which the falling floor settles in the ranking's order.
                ranked = np.fromiter(ranking.values(), float) + _LEAST_PROBABILITY / np.arange(1, len(ranking) + 1)
                row[list(ranking)] = 0
                row *= max(1 - ranked.sum(), _LEAST_PROBABILITY) / (row.sum() or 1)
                row.clip(max=0.99 * ranked[-1], out=row)
                row[list(ranking)] = ranked
        return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))

    def _rankings(self, X: Any) -> list[dict[int, float]]:
        """The numbers of each page's ranked classes, best first, with their probabilities."""
        check_is_fitted(self)
        classes = self._class_of_node
        return [
            {classes[node.id]: node.probability for node in answer.ranking if node.id in classes}
            for answer in self.classifier_.classify(_rows(X))
        ]

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds the model's file, which is smaller than the classifier and has none of the pages' words."""
        state = dict(super().__getstate__())
        if classifier := state.pop("classifier_", None):
            with tempfile.TemporaryDirectory() as folder:
                classifier.save(file := Path(folder) / "model")
                state["model_file"] = file.read_bytes()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if saved := state.pop("model_file", None):
            with tempfile.TemporaryDirectory() as folder:
                (file := Path(folder) / "model").write_bytes(saved)
                state["classifier_"] = Classifier.load(file)
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.dict = tags.input_tags.allow_nan = True
        tags.input_tags.two_d_array, tags.input_tags.one_d_array = False, True
        return tags


def _rows(X: Any) -> list[dict[str, Any]]:
    """Only the pages' content, so that an id or a label in X can have no effect."""
    if isinstance(X, str | Mapping):
        raise ValueError("X must hold many pages; put a single one in a list")
    if hasattr(X, "columns") and not set(_CONTENT_FIELDS).isdisjoint(X.columns):
        names = [name for name in _CONTENT_FIELDS if name in X.columns]
        X = [dict(zip(names, cells, strict=True)) for cells in zip(*(X[name] for name in names), strict=True)]
    elif hasattr(X, "columns"):
        if len(X.columns) != 1:
            raise ValueError(f"X has none of the columns {', '.join(_CONTENT_FIELDS)}; rename or select its text")
        X = X[X.columns[0]]
    elif hasattr(X, "toarray"):
        raise ValueError(_NOT_TEXT)
    return [_row(page) for page in X]


def _row(page: Any) -> dict[str, Any]:
    if isinstance(page, Mapping):
        if page and page.keys().isdisjoint(_CONTENT_FIELDS):
            raise ValueError(f"a page in X has none of the fields {', '.join(_CONTENT_FIELDS)}")
        return {"text": None} | {name: page[name] for name in _CONTENT_FIELDS if name in page}
    if isinstance(page, np.ndarray | list | tuple):
        # The columns that a ColumnTransformer passed on, without their names.
        cells = [cell for cell in page if isinstance(cell, str)]
        if not cells and any(isinstance(cell, int | float | np.number) and cell == cell for cell in page):
            raise ValueError(_NOT_TEXT)
        return {"text": "\n".join(cells)}
    return {"text": page}
