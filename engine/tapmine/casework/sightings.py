"""Which of many conflicting sightings of one person are true, and where the person is now.

True sightings form a trail that one can travel. False ones fall where false ones tend to. Every
possible trail is weighed exactly. The person's pace, the witnesses' accuracy, the share that is
true and the haunts of false reports are learned from the sightings by expectation-maximisation.
"""

from dataclasses import dataclass

import numpy as np

from tapmine_kernels.jit import Float32s, Float64s, Int64s
from tapmine_kernels.trail import sum_trails

# A *gait* is a speed and its spread, as shares of the greatest, with a typical error of position.
# One who wanders gets nowhere on average; one who travels keeps near a steady speed.
WANDERING = [(0, 0.5 / 2.3**n, error_m) for error_m in (30, 100, 300, 700) for n in range(7)]
TRAVELLING = [(0.8 / 1.3**n, 0.11 / 1.3**n, 100) for n in range(10)]
SPEED_SHARES, SPREAD_SHARES, ERRORS_M = np.array(WANDERING + TRAVELLING).T
HAUNT_WIDTHS_M = np.array([400.0, 1200.0, 4000.0])
SMALLEST_AREA_SIDE_M = 10_000.0
MOST_FALSE_IN_A_ROW = 200
MOST_HAUNTS = 600
ROUNDS = 25
# Imagined sightings that hold each learned figure near its start when real ones are few.
PRIOR_SIGHTINGS = 6.0
# In log likelihood. Reports that gather at one spot are the person, unless a trail is far better.
HAUNT_PENALTY = 5.0


@dataclass(frozen=True)
class Trail:
    probability: Float64s  # That each sighting is true.
    is_last: Float64s  # The probability that each is the latest true one.
    gaits: Float64s  # The share of each gait.
    log_likelihood: float

    def spread_m(self, reach_m: Float64s) -> Float64s:
        """Return how far the person typically strays in the time that `reach_m` takes at most."""
        return np.sqrt(_stray_m2(reach_m[:, None]) @ self.gaits)


def _stray_m2(reach_m: Float64s) -> Float64s:
    return np.asarray(ERRORS_M**2 + (SPREAD_SHARES**2 + SPEED_SHARES**2 / 2) * reach_m**2)


def weigh_sightings(
    time_s: Float64s, points_m: Float64s, reliability: Float64s, top_speed_mps: float
) -> Trail:
    """Sightings come by time. `reliability` is the chance that each, taken alone, is true."""
    count = len(time_s)
    before = np.arange(count)[:, None] - 1 - np.arange(min(MOST_FALSE_IN_A_ROW, count))
    moves = _moves(time_s, points_m, before.clip(0), top_speed_mps) * (before >= 0)
    haunts = np.unique(np.linspace(0, count - 1, MOST_HAUNTS).astype(np.int64))
    apart_m2 = sum(np.subtract.outer(axis, axis[haunts]) ** 2 for axis in points_m.T)
    nearness = np.stack([_bell(np.asarray(apart_m2), width**2) for width in HAUNT_WIDTHS_M])
    nearness[:, haunts, np.arange(len(haunts))] = 0  # A report is no reason to expect itself.
    anywhere = 1 / _area_m2(points_m)
    stated = reliability.clip(1e-9, 1 - 1e-9)

    def fit(haunted_share: float) -> Trail:
        gaits = np.full(len(ERRORS_M), 1 / len(ERRORS_M))
        sources = np.append(np.full(len(nearness), haunted_share / len(nearness)), 0)
        sources[-1] = 1 - haunted_share
        probability, odds = np.zeros(count), stated / (1 - stated)
        trust = 1.0
        for _ in range(ROUNDS):
            falseness = 1 - probability[haunts]
            near = nearness @ falseness.astype(np.float32) / (falseness.sum() + 1)
            parts = np.vstack([near, np.full(count, anywhere)]) * sources[:, None]
            background = parts.sum(axis=0)
            steps = np.tensordot(gaits.astype(np.float32), moves, 1) / background[:, None]
            ending, onward = sum_trails(steps, trust * odds)
            total = np.logaddexp.reduce(ending, initial=0)
            probability = np.exp(ending + onward - total).clip(0, 1)
            likelihood = total + np.log(background / (1 + trust * odds)).sum()

            rest = onward + np.log(trust * odds / background) - total
            with np.errstate(divide="ignore"):
                logs = ending[before.clip(0)] + rest[:, None] + np.log(steps > 0)
            taken = gaits * np.tensordot(moves, np.exp(logs.clip(-60, 80), dtype=np.float32))
            gaits = (taken + PRIOR_SIGHTINGS / len(gaits)) / (taken.sum() + PRIOR_SIGHTINGS)
            sources = parts @ ((1 - probability) / background)
            sources[-1] += PRIOR_SIGHTINGS
            sources /= sources.sum()
            expected = (trust * odds / (1 + trust * odds)).sum()
            pull = PRIOR_SIGHTINGS / (1 + trust)
            trust *= (probability.sum() + pull) / (expected + pull * trust)
        return Trail(probability, np.exp(ending - total), gaits, float(likelihood))

    plain, haunted = fit(0), fit(0.8)
    return haunted if haunted.log_likelihood > plain.log_likelihood + HAUNT_PENALTY else plain


def _bell(apart_m2: Float64s, variance_m2: Float64s | float) -> Float32s:
    """The density of a round normal distribution, to the square metre."""
    exponent = -0.5 * apart_m2 / variance_m2
    density = np.exp(exponent.clip(-40)) * (exponent > -40) / (2 * np.pi * variance_m2)
    return np.asarray(density, np.float32)


def _moves(time_s: Float64s, points_m: Float64s, before: Int64s, top_mps: float) -> Float32s:
    """Return the density, in each gait, of each sighting given each of those `before` it."""
    reach_m = (time_s[:, None] - time_s[before]) * top_mps
    apart_m = np.linalg.norm(points_m[:, None] - points_m[before], axis=2)

    def ring(speed: float, spread: float, error_m: float) -> Float32s:
        radius_m, variance_m2 = speed * reach_m, 2 * error_m**2 + (spread * reach_m) ** 2
        # A bell about a circle covers about this many times the area of one about a point.
        stretch = 1 + radius_m * np.sqrt(2 * np.pi / variance_m2)
        density = _bell((apart_m - radius_m) ** 2, variance_m2) / stretch
        return np.asarray(density * (apart_m <= reach_m + 5 * error_m), np.float32)

    return np.stack(list(map(ring, SPEED_SHARES, SPREAD_SHARES, ERRORS_M, strict=True)))


def _area_m2(points_m: Float64s) -> float:
    """Return the area over which reports come, setting a few wild ones aside."""
    apart_m = np.linalg.norm(points_m - np.median(points_m, axis=0), axis=1)
    return float(max(np.pi * np.quantile(apart_m, 0.95) ** 2, SMALLEST_AREA_SIDE_M**2))


def whereabouts(
    trail: Trail, points_m: Float64s, reach_m: Float64s, places_m: Float64s, blur_m: float
) -> Float64s:
    """Return the density of the person at `places_m`, `reach_m` of travel after each sighting."""
    density = np.zeros(len(places_m))
    for last in np.argsort(-trail.is_last)[:30]:
        apart_m2 = ((places_m - points_m[last]) ** 2).sum(axis=1)
        variances = blur_m**2 + _stray_m2(reach_m[last])
        density += trail.is_last[last] * _bell(apart_m2[:, None], variances) @ trail.gaits
    return density
