"""Weighted outcomes to single figures with spreads, and signs of oddness to a score."""

import numpy as np

from ais_fairway.models.mixture import Outcomes
from berthdata import geo
from berthdata.arrays import Array


def summary(outcomes: Outcomes, places: Array) -> tuple[Array, Array]:
    """The likeliest motion; then the spreads of position, course and speed, the seconds left, and their spread."""
    weights, east, north, motion, left = (values[0].cpu().numpy().T for values in outcomes)

    def mean(values: Array) -> Array:
        return (weights * values).sum(axis=1, keepdims=True, dtype=np.result_type(values, float))

    def median(values: Array) -> Array:
        order = values.argsort(axis=1)
        middle = (np.take_along_axis(weights, order, 1).cumsum(axis=1) < 0.5).sum(axis=1, keepdims=True)
        return np.take_along_axis(values, np.take_along_axis(order, middle, 1), 1)

    speeds, left = np.abs(motion), left.clip(min=0)
    direction = np.exp(1j * np.angle(mean(motion / speeds.clip(min=1e-9))))
    speed, seconds = median(speeds), median(left)
    # Each floor stands for what no candidate shows, such as the noise of a report.
    extras = [
        1000 * mean(np.abs(east + 1j * north - places[:, None])) + 30,
        mean(np.abs(np.angle(motion / direction, deg=True))) + 5,
        mean(np.abs(speeds - speed)) * 1000 / geo.KNOT_M_S + 0.5,
        seconds,
        mean(np.abs(left - seconds)) + 30,
    ]
    return (direction * speed)[:, 0], np.hstack(extras).T


def unusualness(signs: Array, usual: Array) -> float:
    """The share of the usual voyages whose worse sign is less extreme than this one's."""
    middle, high = np.quantile(np.log(usual + 1e-6), [0.5, 0.9], axis=0)

    def worst(own: Array) -> Array:
        return ((np.log(own + 1e-6) - middle) / (high - middle).clip(min=1e-3)).max(axis=-1)

    return float(np.mean(worst(usual) < worst(signs)))
