import numpy as np
from scipy import sparse
from scipy.optimize import minimize

from taxond_core.arrays.sparse import Sparse, from_lists, from_scipy
from taxond_core.models.linear.solver import WEIGHT_STEP, Problem, Trial, solve
from taxond_core.models.tuning import SOLVER

CHANCE = np.random.default_rng(0)
PAGES = CHANCE.random((30, 12)) * (CHANCE.random((30, 12)) < 0.4)
POSITIVE = PAGES[:, 0] > PAGES[:, 1]
THOROUGH = SOLVER._replace(passes=30, warm_passes=30, smallest_dual=0.0, smallest_weight=0.0)


def problem(present=30):
    signs = np.where(POSITIVE, 1, -1).astype(np.int8)[:present]
    examples = Sparse(np.array([0, present]), np.arange(present, dtype=np.uint32), signs)
    return Problem(from_scipy(sparse.csr_array(PAGES)), 12, examples)


def solved(given):
    ((weights, duals),) = solve(given, THOROUGH)
    return np.bincount(weights.columns, weights.values * WEIGHT_STEP, 12), np.bincount(duals.columns, duals.values, 30)


def patched(weights, duals, present):
    """Several times, since each visits the examples that the one before had stopped visiting."""
    for _ in range(3):
        state = {"duals": duals[:present], "scores": PAGES[:present] @ weights}
        change, duals = solved(problem(present)._replace(**{name: a.astype(np.float32) for name, a in state.items()}))
        weights = weights + change
    return weights, duals


def loss(weights, present=30):
    scores, positive = PAGES[:present] @ weights, POSITIVE[:present]
    short = np.maximum(SOLVER.positive_aim - scores[positive], 0)
    over = np.maximum(scores[~positive] - SOLVER.negative_ceiling, 0)
    return weights @ weights + short @ short / SOLVER.positive_slack + over @ over / SOLVER.negative_slack


def optimum(present=30):
    return minimize(loss, np.zeros(12), present).x


def test_it_nearly_minimises_the_squared_hinge_loss():
    assert loss(solved(problem())[0]) < 1.03 * loss(optimum())


def test_a_trial_scores_pages_as_if_the_absent_rows_were_not_there_and_then_learns_those():
    margins = Sparse(np.array([0, 10]), np.arange(20, 30, dtype=np.uint32), np.zeros(10, np.float32))
    weights, _ = solved(problem()._replace(trial=Trial(np.arange(30) >= 20, problem().rows, margins)))
    np.testing.assert_allclose(margins.values, PAGES[20:] @ solved(problem(20))[0], atol=0.01)
    assert loss(weights) < 1.1 * loss(optimum()) < loss(optimum(20))


def test_a_patch_finds_the_change_that_leads_to_the_optimum():
    weights, duals = patched(np.zeros(12), np.zeros(30), 20)
    np.testing.assert_allclose(weights, optimum(20), atol=0.02)
    np.testing.assert_allclose(patched(weights, duals, 30)[0], optimum(), atol=0.02)


def test_only_the_selected_features_get_weights():
    assert set(np.flatnonzero(solved(problem()._replace(selection=from_lists([[0, 1, 5]])))[0])) == {0, 1, 5}
