import pickle
import tracemalloc

import grpc
import numpy as np
import pytest
from scipy import sparse

import theo
from support import Daemon
from theo import plot


def system(size):
    """Diagonally dominant and not symmetric, so that a transposed A gives another x."""
    random = np.random.default_rng(size)
    a = random.integers(-9, 10, (size, size)) + 10 * size * np.eye(size)
    x = random.uniform(1, 2, size)
    return a, a @ x, x


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"method": "lu"},
        {"method": "bicg", "preconditioner": "jacobi"},
        {"method": "bicgstab", "precision": "mixed", "tolerance": 1e-13},
    ],
    ids=str,
)
def test_solves(client, options):
    a, b, x = system(500)
    solution = client.solve(a, b, **options)
    assert solution.x == pytest.approx(x, rel=1e-8)
    assert (solution.status, solution.backend) == ("converged", "cpu")
    assert solution.method == options.get("method", solution.method)
    residual = np.linalg.norm(b - a @ solution.x) / np.linalg.norm(b)
    assert solution.relative_residual == pytest.approx(residual, abs=1e-14)
    assert residual <= options.get("tolerance", 1e-10)


def with_duplicates(a):
    half = sparse.coo_array(a / 2)
    rows, columns, values = (np.tile(part, 2) for part in (half.row, half.col, half.data))
    return sparse.coo_array((values, (rows, columns)))


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        lambda a: a.astype(np.int16),
        lambda a: a.astype(">f4"),
        lambda a: a.repeat(2, axis=1)[:, ::2],
        sparse.csr_array,
        sparse.csc_matrix,
        with_duplicates,
    ],
)
def test_any_form_of_matrix(client, form):
    a, b, x = system(300)
    assert client.solve(form(a), b[:, None]).x == pytest.approx(x[:, None], rel=1e-8)


def test_chunks_keep_to_the_daemons_message_limit(connect):
    a, b, x = system(500)
    with Daemon("127.0.0.1:0", "--max-message-mib", "1") as daemon:
        client = connect(daemon.address)
        for matrix in (a, sparse.csr_array(a)):
            assert client.solve(matrix, b).x == pytest.approx(x, rel=1e-8)


def test_the_matrix_is_never_copied_whole(client):
    a, b, x = system(2000)
    a = np.asfortranarray(a, np.float32)
    tracemalloc.start()
    try:
        solution = client.solve(a, b, method="bicg")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert solution.x == pytest.approx(x, rel=1e-8)
    assert peak < a.nbytes / 2


def test_history_progress_and_plot(client):
    a, b, _ = system(100)
    seen = []
    solution = client.solve(a, b, method="bicg", on_progress=seen.append)
    history = solution.relative_residuals
    assert len(history) == solution.iterations > 2
    assert history[-1] <= 1e-10 < history[0]
    assert seen[-1] == theo.LinearProgress("bicg", solution.iterations, history[-1])

    curve, dot = plot.convergence(solution).axes[0].lines
    assert curve.get_xydata().tolist() == [[i, r] for i, r in enumerate(history, 1)]
    assert dot.get_xydata().tolist() == [[solution.iterations, solution.relative_residual]]


@pytest.mark.parametrize(
    ("a", "options", "status"),
    [
        ([[1, 2, 3], [2, 4, 6], [0, 0, 1]], {}, "singular"),
        (sparse.csr_array((3, 3)), {}, "singular"),
        (np.diag([1, np.nan, 1]), {}, "not_finite"),
        (system(3)[0], {"method": "bicg", "max_iterations": 1}, "iteration_limit"),
    ],
)
def test_a_failed_solve_raises(client, a, options, status):
    with pytest.raises(theo.LinearError, match=f"^{status}: ") as caught:
        client.solve(a, [1, 0, 2], **options)
    attempt = pickle.loads(pickle.dumps(caught.value)).attempt
    assert (attempt.status, attempt.x.shape) == (status, (3,))
    (label,) = plot.convergence({"mine": attempt}).axes[0].get_legend().get_texts()
    assert label.get_text() == f"mine: {status}"


@pytest.mark.parametrize(
    ("a", "b", "options", "message"),
    [
        (np.ones((2, 3)), [1, 1], {}, r"square .* \(2, 3\)"),
        (np.ones((0, 0)), [], {}, "not empty"),
        (np.eye(2), [1, 1, 1], {}, r"b must have the shape \(2,\)"),
        (np.eye(2) * 1j, [1, 1], {}, "A must hold real numbers"),
        (sparse.csr_array(np.eye(2) * 1j), [1, 1], {}, "A must hold real numbers"),
        (np.eye(2), np.ma.masked_equal([1, 2], 2), {}, "b has masked values"),
        (np.eye(2), [1, 1], {"method": "gmres"}, "method must be one of .*'bicg'"),
        (np.eye(2), [1, 1], {"max_iterations": 0}, "max_iterations must be 1 or more"),
        (np.eye(2), [1, 1], {"tol": 1e-3}, "unexpected keyword 'tol'"),
    ],
)
def test_a_wrong_call(client, a, b, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        client.solve(a, b, **options)


def test_a_refusal_comes_before_the_upload(client):
    size = 1_000_000
    with pytest.raises(theo.Error, match=str(size)):
        client.solve(np.broadcast_to(1.0, (size, size)), np.ones(size))
    with pytest.raises(theo.Error, match="tolerance") as caught:
        client.solve(np.eye(2), [1, 1], tolerance=2)
    assert caught.value.code == grpc.StatusCode.INVALID_ARGUMENT


def test_a_daemon_without_the_service(connect, daemon):
    assert connect(daemon.address).info().services == ("pricing", "linear", "gas")
    with Daemon("127.0.0.1:0", "--services", "gas") as other:
        client = connect(other.address)
        assert client.info().services == ("gas",)
        with pytest.raises(theo.Error, match="linear"):
            client.solve([[1]], [1])
