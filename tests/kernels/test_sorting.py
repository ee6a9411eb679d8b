import numpy as np
import pytest

from ci_accessor.kernels.sorting import inner_extremes, order_rows, select, sort_near

SHAPES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "very skewed": lambda rng, shape: rng.lognormal(0, 4, shape),
    "tied": lambda rng, shape: rng.integers(5, size=shape) * 1.0,
    "constant": lambda rng, shape: np.ones(shape),
    "infinite": lambda rng, shape: np.where(rng.random(shape) < 0.001, np.inf, rng.normal(size=shape)),
    "ascending": lambda rng, shape: np.sort(rng.normal(size=shape)),
    "descending": lambda rng, shape: -np.sort(rng.normal(size=shape)),
    "tiny": lambda rng, shape: 1e-300 * rng.normal(size=shape),
}


@pytest.fixture(params=[(name, size) for name in SHAPES for size in (300, 9_999, 40_001)], ids=str)
def matrix(request):
    name, size = request.param
    return SHAPES[name](np.random.default_rng(size), (3, size))


@pytest.mark.parametrize("cut", [0, 7, 149])
def test_inner_extremes(matrix, cut):
    np.testing.assert_array_equal(np.concatenate(inner_extremes(matrix[0], cut)), np.sort(matrix[0])[[cut, -1 - cut]])


@pytest.mark.parametrize("q", [0.001, 0.5, 0.99])
def test_sort_near_places_the_ends_and_eight_standard_errors(matrix, q):
    want, size = np.sort(matrix), matrix.shape[1]
    sort_near(matrix, q)
    near = np.abs(np.arange(size) - q * size) < 8 * np.sqrt(size * q * (1 - q)) + 50
    near[[0, -1]] = True
    np.testing.assert_array_equal(matrix[:, near], want[:, near])


@pytest.mark.parametrize("shares", [[0] * 3, [0.025] * 3, [0.01, 0.04, 0.02], [0.9, 0.999, 0.99], [0.1, 0.5, 0.9]])
def test_select(matrix, shares):
    position = (np.array(shares) * matrix.shape[1]).astype(int)
    found = select(matrix.copy(), position)
    np.testing.assert_array_equal(found, np.sort(matrix)[np.arange(3), position])


@pytest.mark.parametrize("offset", [0, 1e15])
def test_order_rows_breaks_ties_by_the_other_columns(matrix, offset):
    matrix, other = matrix + offset, np.random.default_rng(0).permuted(np.indices(matrix.shape)[1], axis=1)
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(order_rows(matrix, [other]), np.lexsort([other, matrix]))
