"""The sparse matrix that kernels read and models publish. Fitting also uses SciPy's, for its algebra."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from taxond_core.arrays.threads import cores, on_all_cores, stretches
from taxond_core.kernel import Array, kernel, offsets, row_numbers

# SciPy's `csr_array`, which has no type annotations.
Matrix = Any
_FEWEST_TO_SHARE = 1 << 18


class Sparse(NamedTuple):
    """Compressed rows. Row n has the columns and values from `starts[n]` up to `starts[n + 1]`.

    A column is a 32-bit number, or a feature's 64-bit key where features have not been numbered.
    """

    starts: Array
    columns: Array
    values: Array

    @property
    def height(self) -> int:
        return len(self.starts) - 1

    def row(self, number: int) -> Array:
        """The columns of one row."""
        return self.columns[self.starts[number] : self.starts[number + 1]]

    def part(self, rows: slice) -> Sparse:
        """Consecutive rows, which share this matrix's memory."""
        first, end = self.starts[rows.start], self.starts[rows.stop]
        return Sparse(self.starts[rows.start : rows.stop + 1] - first, self.columns[first:end], self.values[first:end])

    def take(self, rows: Array) -> Sparse:
        sizes = self.starts[rows + 1] - self.starts[rows]
        starts = offsets(sizes)
        entries = np.arange(starts[-1]) + np.repeat(self.starts[rows] - starts[:-1], sizes)
        return Sparse(starts, self.columns[entries], self.values[entries])

    def where(self, keep: Array) -> Sparse:
        """Only the entries for which `keep` is true."""
        entries = np.flatnonzero(keep)
        return Sparse(np.searchsorted(entries, self.starts), self.columns[entries], self.values[entries])

    def to_scipy(self, width: int) -> Matrix:
        from scipy.sparse import csr_array

        return csr_array((self.values, self.columns.astype(np.int32), self.starts), shape=(self.height, width))


def from_scipy(matrix: Matrix) -> Sparse:
    rows = matrix.tocsr()
    return Sparse(rows.indptr.astype(np.int64), rows.indices.astype(np.uint32), rows.data.astype(np.float32))


def from_lists(rows: Sequence[Sequence[int]]) -> Sparse:
    """A matrix with a 1 in the given columns of each row."""
    columns = np.fromiter(chain.from_iterable(rows), np.uint32)
    return Sparse(offsets(np.fromiter(map(len, rows), np.int64, len(rows))), columns, np.ones(len(columns), np.float32))


def from_entries(rows: Array, columns: Array, values: Array, height: int) -> Sparse:
    """Entries of one place are summed, and each row's columns are in order."""
    from scipy.sparse import csr_array

    return from_scipy(
        csr_array((values, (rows, columns)), shape=(height, int(columns.max(initial=0)) + 1), dtype=float)
    )


def stacked(parts: Sequence[Sparse]) -> Sparse:
    """The rows of all parts, one part below the other."""
    starts = offsets(np.concatenate([np.diff(part.starts) for part in parts]))
    return Sparse(starts, np.concatenate([p.columns for p in parts]), np.concatenate([p.values for p in parts]))


def stacked_from[Part](work: Callable[[Part], Sparse], parts: Sequence[Part]) -> Sparse:
    """Makes a matrix for each part on all cores, and stacks them. Each is let go once it is copied, to save memory."""
    made = on_all_cores(work, parts)
    starts = offsets(np.concatenate([np.diff(matrix.starts) for matrix in made]))
    whole = Sparse(starts, np.empty(starts[-1], made[0].columns.dtype), np.empty(starts[-1], made[0].values.dtype))
    end = starts[-1]
    while made:
        _, columns, values = made.pop()
        whole.columns[end - len(columns) : end], whole.values[end - len(columns) : end] = columns, values
        end -= len(columns)
    return whole


def side_by_side(parts: Sequence[Sparse]) -> Sparse:
    """Each row has the entries of that row in all parts, so a column may be there twice."""
    if len(parts) == 1:
        return parts[0]
    rows = stacked(parts).take(np.arange(len(parts) * parts[0].height).reshape(len(parts), -1).T.ravel())
    return rows._replace(starts=rows.starts[:: len(parts)].copy())


def column_counts(matrix: Matrix) -> Array:
    """The number of entries in each column of a SciPy matrix."""
    return np.bincount(matrix.indices, minlength=matrix.shape[1])


def row_sums(matrix: Sparse, values: Array) -> Array:
    return np.bincount(row_numbers(matrix.starts), values, matrix.height)


def transposed(matrix: Sparse, width: int) -> Sparse:
    """Columns by rows, with each new row's entries in order."""
    # Each part takes memory for every column, so a wide matrix has few parts however many cores there are.
    parts = stretches(matrix.starts, max(len(matrix.columns) // cores() + 1, _FEWEST_TO_SHARE, 2 * width))
    sizes = np.array(on_all_cores(lambda rows: _column_sizes(matrix.part(rows).columns, width), parts))
    starts = offsets(sizes.sum(axis=0))
    result = Sparse(starts, np.empty(len(matrix.columns), np.uint32), np.empty_like(matrix.values))
    places = starts[:-1] + np.cumsum(sizes, axis=0) - sizes
    on_all_cores(lambda at: _scatter(matrix, parts[at].start, parts[at].stop, places[at], result), range(len(parts)))
    return result


@kernel
def _column_sizes(columns: Array, width: int) -> Array:
    sizes = np.zeros(width, np.int32)
    for column in columns:
        sizes[column] += 1
    return sizes


@kernel
def _scatter(matrix: Sparse, first: int, end: int, places: Array, result: Sparse) -> None:
    starts, columns, values = matrix
    _, rows, moved = result
    for row in range(first, end):
        for at in range(starts[row], starts[row + 1]):
            place = places[columns[at]]
            rows[place], moved[place], places[columns[at]] = row, values[at], place + 1


@kernel
def column_sums(matrix: Sparse, width: int) -> Array:
    _, columns, values = matrix
    sums = np.zeros(width)
    for at in range(len(columns)):
        sums[columns[at]] += values[at]
    return sums


@kernel
def summed(matrix: Sparse, width: int) -> Sparse:
    """The same matrix with each column at most once in a row."""
    old_starts, old_columns, old_values = matrix
    starts, columns, values = np.zeros_like(old_starts), np.empty_like(old_columns), np.zeros_like(old_values)
    # One more than where each column was last written.
    after, count = np.zeros(width, np.int64), 0
    for row in range(len(starts) - 1):
        for at in range(old_starts[row], old_starts[row + 1]):
            column = old_columns[at]
            if after[column] <= starts[row]:
                columns[count], after[column] = column, count + 1
                count += 1
            values[after[column] - 1] += old_values[at]
        starts[row + 1] = count
    return Sparse(starts, columns[:count], values[:count])


@kernel
def subtracted(matrix: Sparse, other: Sparse, width: int) -> Sparse:
    """The matrix less the other, in the places where it has entries itself, and never below zero."""
    starts, columns, _ = matrix
    values, row_values = matrix.values.copy(), np.zeros(width, np.float32)
    for row in range(len(starts) - 1):
        first, end = other.starts[row], other.starts[row + 1]
        for at in range(first, end):
            row_values[other.columns[at]] += other.values[at]
        for at in range(starts[row], starts[row + 1] if end > first else 0):
            values[at] = max(values[at] - row_values[columns[at]], 0)
        for at in range(first, end):
            row_values[other.columns[at]] = 0
    return Sparse(starts, columns, values)
