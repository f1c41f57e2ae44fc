"""Optimus's two models of a job, fitted to what has been seen of it: its speed, and its loss."""

import math

from schedlab.envs.arrays import Record, record
from schedlab.envs.engine.jit import rule
from schedlab.envs.gpu.exclusive.jobs import CONVERGED_SLOPE

TERMS, SWEEPS = 5, 300
# The first few readings of the loss are kept, with the latest ones.
READINGS, FIRST_READINGS = 16, 4
LEAST_HALF_LIFE_S, HALF_LIFE_RATIO, HALF_LIVES = 30.0, 1.4, 40

# `products` and `sums` are the normal equations of the speed's fit, flat.
FIT = record(
    theta=f"{TERMS}f8",
    products=f"{TERMS * TERMS}f8",
    sums=f"{TERMS}f8",
    trained=f"{READINGS}f8",
    losses=f"{READINGS}f8",
    readings="i8",
    workers="i4",
    servers="i4",
)


@rule
def forget(fit: Record) -> None:
    for row in range(TERMS):
        fit.theta[row] = fit.sums[row] = 0.0
        for column in range(TERMS):
            fit.products[row * TERMS + column] = 0.0
    fit.readings = fit.workers = fit.servers = 0


@rule
def _terms(workers: int, servers: int) -> tuple[float, float, float, float, float]:
    """Those of the time that a synchronous step takes."""
    return 1 / workers, 1.0, workers / servers if servers else 0.0, float(workers), float(servers)


@rule
def see_speed(fit: Record, workers: int, servers: int, speed: float) -> None:
    """Errors count relative to the speed."""
    terms = _terms(workers, servers)
    for row in range(TERMS):
        fit.sums[row] += terms[row] * speed
        for column in range(TERMS):
            fit.products[row * TERMS + column] += terms[row] * terms[column] * speed * speed


@rule
def refit_speed(fit: Record) -> None:
    """Non-negative least squares, by coordinate descent from the last fit."""
    for _ in range(SWEEPS):
        for row in range(TERMS):
            residual = fit.sums[row]
            for column in range(TERMS):
                residual -= fit.products[row * TERMS + column] * fit.theta[column]
            fit.theta[row] = max(
                0.0, fit.theta[row] + residual / max(fit.products[row * (TERMS + 1)], 1e-300)
            )


@rule
def time_per_work(fit: Record, workers: int, servers: int) -> float:
    a, b, c, d, e = _terms(workers, servers)
    return float(fit.theta[0] * a + fit.theta[1] * b + fit.theta[2] * c + fit.theta[3] * d + fit.theta[4] * e)


@rule
def see_loss(fit: Record, trained: float, loss: float) -> None:
    place = min(fit.readings, FIRST_READINGS + (fit.readings - FIRST_READINGS) % (READINGS - FIRST_READINGS))
    fit.trained[place], fit.losses[place] = trained, loss
    fit.readings += 1


@rule
def convergence(fit: Record) -> float:
    """The training after which a / (x + h) + c falls too slowly to go on, or 0 without a fit."""
    count, half_life = min(fit.readings, READINGS), LEAST_HALF_LIFE_S
    converged, most_explained = 0.0, 0.0
    for _ in range(HALF_LIVES if count >= 3 else 0):
        x = y = xx = xy = 0.0
        for place in range(count):
            term = 1 / (fit.trained[place] + half_life)
            x, y, xx, xy = x + term, y + fit.losses[place], xx + term * term, xy + term * fit.losses[place]
        covariance, variance = xy - x * y / count, xx - x * x / count
        if covariance > 0 and variance > 0 and covariance**2 / variance > most_explained:
            most_explained = covariance**2 / variance
            converged = math.sqrt(covariance / variance / CONVERGED_SLOPE) - half_life
        half_life *= HALF_LIFE_RATIO
    return converged
