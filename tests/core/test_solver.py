import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from taxond_core.models.linear import solver
from taxond_core.models.linear.features import Rows
from taxond_core.models.linear.solver import Examples, Selection, solve

CHANCE = np.random.default_rng(0)
PAGES = CHANCE.random((30, 12)) * (CHANCE.random((30, 12)) < 0.4)
POSITIVE = PAGES[:, 0] > PAGES[:, 1]


def fit(pages, duals, features, fresh):
    matrix = sparse.csr_array(pages)
    rows = Rows(matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data.astype(np.float32))
    examples = Examples(np.array([0, 30]), np.arange(30, dtype=np.int32), POSITIVE, duals)
    selection = Selection(np.array([0, len(features)]), np.array(features, np.int32))
    _, kept, values = solve(rows, examples, selection, np.full(30, fresh), np.zeros(1, np.int64), 12, 12)
    return np.bincount(kept, values, 12)


def test_it_minimises_the_squared_hinge_loss():
    def loss(weights):
        scores = PAGES @ weights
        short = np.maximum(solver.POSITIVE_AIM - scores[POSITIVE], 0)
        over = np.maximum(scores[~POSITIVE] - solver.NEGATIVE_CEILING, 0)
        return weights @ weights + short @ short / solver.POSITIVE_SLACK + over @ over / solver.NEGATIVE_SLACK

    duals = np.zeros(30, np.float32)
    weights = [fit(PAGES, duals, range(12), True) for _ in range(10)][-1]
    np.testing.assert_allclose(weights, minimize(loss, np.zeros(12)).x, atol=0.05)


def test_weights_are_the_sum_that_the_duals_imply_after_frequencies_and_features_change():
    duals = np.zeros(30, np.float32)
    fit(PAGES, duals, range(12), True)
    rescaled = PAGES * np.linspace(0.5, 2, 12)
    implied = (duals * np.where(POSITIVE, 1, -1)) @ rescaled * (np.arange(12) < 8)
    np.testing.assert_allclose(fit(rescaled, duals, range(8), False), implied, atol=solver.SMALLEST_WEIGHT)
