"""Finds each node's mean vector, and the space in which pages are compared with those means.

The space is whitened by the spread within nodes, as in linear discriminant analysis, so what varies among the pages
of one node, such as style and language, counts for little. A node's mean starts at its name. The unlabelled crawl
moves it, by a few rounds of soft assignment, and labelled pages soon outweigh both.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from taxond_core.encoder.evidence import NAME_LENGTH, Pulls, Space, cosines_without, hashes_of
from taxond_core.encoder.vectors import best, softmax, unit
from taxond_core.kernel import Array

# A node's name weighs as much as this many pages of the crawl that went to it.
_NAME_IN_CRAWL_PAGES = 8
# A name weighs as much as one labelled page, and the crawl adds up to this many.
_CRAWL_IN_LABELS = 10
_ROUNDS, _SHARPNESS, _NODES_PULLED = 5, 30, 5
# A page is seldom filed at an inner node, unless labels say so.
_INNER_HANDICAP = 0.06
# The spread is shrunk toward a sphere: by its own mean variance, and by this much more, for when pages are few.
_SHRINKAGE, _LEAST_VARIANCE = 1.2, 4.0
# The centre is shrunk toward zero, as if this many more pages lay there.
_CENTRE_PAGES = 20
_PAGES_AT_ONCE = 16_384


class Moments(NamedTuple):
    """All that the space needs of the labelled pages. They are sums, so pages can be held out by subtraction."""

    pages: Array  # for each node
    sums: Array  # nodes by dimensions
    products: Array  # dimensions by dimensions

    def without(self, other: Moments) -> Moments:
        return Moments(self.pages - other.pages, self.sums - other.sums, self.products - other.products)


class Means(NamedTuple):
    sums: Array  # for each node, in the whitened space
    weights: Array  # what each sum is worth, in labelled pages
    crawl_pages: Array  # how much of the crawl went to each node
    pulls: Pulls


def moments_of(vectors: Array, labels: sparse.csr_array) -> Moments:
    """`labels` is pages by nodes. A page counts once for each of its nodes."""
    sums = np.zeros((labels.shape[1], vectors.shape[1]), np.float32)
    products = np.zeros((vectors.shape[1],) * 2)
    for first in range(0, len(vectors), _PAGES_AT_ONCE):
        rows, part = unit(vectors[first : first + _PAGES_AT_ONCE]), labels[first : first + _PAGES_AT_ONCE]
        sums += part.T @ rows
        products += (rows.T * np.diff(part.indptr).astype(np.float32)) @ rows
    return Moments(np.bincount(labels.indices, minlength=len(sums)), sums, products)


def fit_space(labelled: Moments, crawl: Array, names: Array, choosable: Array, inner: Array) -> tuple[Space, Means]:
    """`crawl` and `names` are quantised vectors, and the names are centred."""
    hashes, distinct = np.unique(hashes_of(crawl if choosable.any() else crawl[:0]), return_index=True)
    crawl, names, pages = unit(crawl[distinct]), unit(names), labelled.pages.astype(np.float32)
    handicaps = np.where(choosable, _INNER_HANDICAP * (inner & (pages == 0)), np.inf).astype(np.float32)

    # Centring takes away what all pages share. That must not include their topic, if most are about one.
    topics = softmax(_SHARPNESS * (crawl @ names.T - handicaps)).sum(axis=0) + pages
    total = labelled.sums.sum(axis=0) + crawl.sum(axis=0) - NAME_LENGTH * topics @ names
    centre = (total / (topics.sum() + _CENTRE_PAGES)).astype(np.float32)

    crawl, own_sums = crawl - centre, labelled.sums - pages[:, None] * centre
    own_spread = labelled.products - (labelled.sums.T / np.maximum(pages, 1)) @ labelled.sums
    crawl_products = crawl.T @ crawl
    whitening, priors, prior_weights = _whitening(own_spread), NAME_LENGTH * names, np.ones(len(names), np.float32)
    # Names lead the first round, or one untypical labelled page would decide where its node's crawl comes from.
    priors = priors * (_NAME_IN_CRAWL_PAGES if len(crawl) else 1)
    rows, nodes, pulls = np.arange(len(crawl)), np.zeros((len(crawl), 0), int), crawl[:, :0]
    taken = np.zeros(len(names))
    for _ in range(_ROUNDS if len(crawl) else 0):
        projected, sums = crawl @ whitening, (own_sums + priors) @ whitening
        pulls = pulls * np.linalg.norm(projected, axis=1, keepdims=True)
        likeness = cosines_without(unit(projected) @ sums.T, np.linalg.norm(sums, axis=1), rows, nodes, pulls)
        nodes = best(likeness - handicaps, _NODES_PULLED)
        shares = softmax(_SHARPNESS * (likeness[rows[:, None], nodes] - handicaps[nodes]))
        assignment = sparse.csr_array(
            (shares.ravel(), (nodes.ravel(), rows.repeat(nodes.shape[1]))), shape=(len(names), len(crawl))
        )
        taken, crawl_sums = assignment.sum(axis=1), assignment @ crawl
        whitening = _whitening(own_spread + crawl_products - (crawl_sums.T / (taken + 2)) @ crawl_sums)
        prior_weights = 1 + _CRAWL_IN_LABELS * taken / (taken + _NAME_IN_CRAWL_PAGES)
        scales = prior_weights / (taken + _NAME_IN_CRAWL_PAGES)
        priors = (crawl_sums + _NAME_IN_CRAWL_PAGES * NAME_LENGTH * names) * scales[:, None]
        pulls = shares * scales[nodes]
    means = Means((own_sums + priors) @ whitening, pages + prior_weights, taken, Pulls(hashes, nodes, pulls))
    return Space(centre, whitening), means


def _whitening(spread: Array) -> Array:
    """Scaled to leave a typical vector's length about as it is."""
    variances, axes = np.linalg.eigh(spread.astype(float))
    variances = np.maximum(variances, 0)
    variances += _SHRINKAGE * variances.mean() + _LEAST_VARIANCE
    return np.asarray(axes * np.sqrt(variances.mean() / variances), np.float32)
