"""Simulated data for linear models."""

from typing import Any


def make_correlated_data(
    n_samples: int = 100,
    n_features: int = 50,
    n_tasks: int = 1,
    rho: float = 0.6,
    snr: float = 3,
    w_true: Any = None,
    density: float = 0.2,
    X_density: float = 1,
    random_state: Any = None,
) -> tuple[Any, Any, Any]:
    """Simulate a linear model whose features i and j have the correlation ``rho ** |i - j|``.

    Parameters
    ----------
    n_samples, n_features, n_tasks : int
    rho : float, default=0.6
        At least 0 and under 1. Each feature is Gaussian, with unit variance.
    snr : float, default=3
        The norm of ``X @ w`` over that of the noise. With 0, `y` is noise alone.
    w_true : array of shape (n_features,) or (n_features, n_tasks), optional
        The coefficients. By default a share `density` of them is Gaussian and the rest zero.
    density : float, default=0.2
    X_density : float, default=1
        The share of entries of `X` that are kept. Under 1, `X` is a CSC matrix.
    random_state : int, RandomState or Generator, optional

    Returns
    -------
    X : array of shape (n_samples, n_features)
    y : array of shape (n_samples, n_tasks), flat for one task
    w : array of shape (n_features, n_tasks), flat for one task

    Examples
    --------
    >>> from seatrial.bench import make_correlated_data
    >>> X, y, w = make_correlated_data(20, 10, random_state=0)
    >>> X.shape, y.shape, int((w != 0).sum())
    ((20, 10), (20,), 2)
    """
    import numpy as np

    if not 0 <= rho < 1:
        raise ValueError(f"rho={rho!r} must be at least 0 and under 1.")
    if not snr >= 0:
        raise ValueError(f"snr={snr!r} must not be negative.")
    for name, share in {"density": density, "X_density": X_density}.items():
        if not 0 < share <= 1:
            raise ValueError(f"{name}={share!r} must be above 0 and at most 1.")
    given = isinstance(random_state, (np.random.RandomState, np.random.Generator))
    rng = random_state if given else np.random.RandomState(random_state)

    # Column-major, which is what coordinate descent wants.
    X = rng.standard_normal((n_features, n_samples)).T
    for column in range(1, n_features):
        X[:, column] = rho * X[:, column - 1] + np.sqrt(1 - rho**2) * X[:, column]
    if X_density < 1:
        from scipy import sparse

        X = sparse.csc_matrix(X * (rng.random(X.shape) < X_density))

    if w_true is None:
        w = np.zeros((n_features, n_tasks))
        support = rng.choice(n_features, max(1, int(density * n_features)), replace=False)
        w[support] = rng.standard_normal((len(support), n_tasks))
    else:
        w = np.reshape(w_true, (n_features, -1))

    signal = X @ w
    y = noise = rng.standard_normal(signal.shape)
    if snr > 0:
        y = signal + noise * (np.linalg.norm(signal) / np.linalg.norm(noise) / snr)
    return (X, y[:, 0], w[:, 0]) if w.shape[1] == 1 else (X, y, w)
