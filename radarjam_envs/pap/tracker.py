"""The fast timescale (equation 1): a six-dimensional target and the radar's Kalman filter.

The three axes are independent and alike, so they share one 2 × 2 covariance.
"""

import math
from typing import Any

import numpy as np

from radarjam_envs.core.arrays import Array, record
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.streams import normal, two_normals
from radarjam_envs.pap.options import Tracker

AXIS = record(
    position_m="f8", velocity="f8", estimate_m="f8", estimate_velocity="f8", measured_m="f8"
)
COVARIANCE = record(position="f8", cross="f8", velocity="f8")

TRACK = record(axes=(AXIS, 3), covariance=COVARIANCE)

MOTION = record(
    sample_s="f8",
    sigma_m="f8",
    least_quality="f8",
    start_sigma_m="f8",
    start_sigma_m_per_s="f8",
    noise=COVARIANCE,
    noise_root=COVARIANCE,
    steps="i8",
)
"""`noise` is the process covariance Q of one axis, and `noise_root` its lower Cholesky factor."""


def compile_motion(settings: Tracker) -> Array:
    """The tracker's settings as one `MOTION` record."""
    motion, t, density = np.zeros(1, MOTION), settings.sample_s, settings.acceleration_density
    for name in Tracker.model_fields.keys() & (MOTION.names or ()):
        motion[name] = getattr(settings, name)
    motion["noise"] = density * t**3 / 3, density * t**2 / 2, density * t
    motion["noise_root"] = tuple(math.sqrt(density * x) for x in (t**3 / 3, 3 * t / 4, t / 4))
    return motion


@rule
def start_track(motion: Any, state: Any) -> None:
    """Draw the target from the filter's prior."""
    covariance = state.track.covariance
    covariance.position, covariance.cross = motion.start_sigma_m**2, 0.0
    covariance.velocity = motion.start_sigma_m_per_s**2
    for axis in state.track.axes:
        axis.position_m = motion.start_sigma_m * normal(state)
        axis.velocity = motion.start_sigma_m_per_s * normal(state)
        axis.estimate_m, axis.estimate_velocity, axis.measured_m = 0.0, 0.0, 0.0


@rule
def measurement_sigma(motion: Any, quality: float) -> float:
    """The root of `V = σ² I / max(q, least_quality)`."""
    return float(motion.sigma_m / math.sqrt(max(quality, motion.least_quality)))


@rule
def track_step(motion: Any, state: Any, sigma_m: float) -> None:
    """Move the target, measure its position, and run one predict and update of the filter."""
    p, q, root, t = state.track.covariance, motion.noise, motion.noise_root, motion.sample_s
    position = p.position + t * (2.0 * p.cross + t * p.velocity) + q.position
    cross, velocity = p.cross + t * p.velocity + q.cross, p.velocity + q.velocity
    variance = sigma_m * sigma_m
    position_gain, velocity_gain = position / (position + variance), cross / (position + variance)
    p.position, p.cross = position_gain * variance, velocity_gain * variance
    p.velocity = max(0.0, velocity - velocity_gain * cross)

    for axis in state.track.axes:
        push, kick = two_normals(state)
        axis.position_m += t * axis.velocity + root.position * push
        axis.velocity += root.cross * push + root.velocity * kick
        axis.measured_m = axis.position_m + sigma_m * normal(state)
        predicted_m = axis.estimate_m + t * axis.estimate_velocity
        axis.estimate_m = predicted_m + position_gain * (axis.measured_m - predicted_m)
        axis.estimate_velocity += velocity_gain * (axis.measured_m - predicted_m)


@rule
def tracking_error(track: Any) -> float:
    """The distance from the estimate to the target, in metres."""
    squares = 0.0
    for axis in track.axes:
        squares += (axis.position_m - axis.estimate_m) ** 2
    return math.sqrt(squares)
