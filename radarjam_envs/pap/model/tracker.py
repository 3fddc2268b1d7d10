"""The fast timescale (equation 1): a six-dimensional target and the radar's Kalman filter.

The three axes are independent and alike, so they share one 2 × 2 covariance.
"""

import math
from typing import Annotated

import numpy as np

from radarjam_envs.core.arrays import Record, Records
from radarjam_envs.core.compiling.inlining import rule
from radarjam_envs.core.streams import Stream, normal, two_normals
from radarjam_envs.pap.options import Tracker


class Axis(Record):
    """The target along one axis, and the filter's estimate of it."""

    position_m: float
    velocity: float
    estimate_m: float
    estimate_velocity: float
    measured_m: float


class Covariance(Record):
    """A symmetric or triangular 2 × 2 matrix over position and velocity."""

    position: float
    cross: float
    velocity: float


class Track(Record):
    """The target and the filter."""

    axes: Annotated[Records[Axis], np.dtype((Axis.dtype, 3))]
    covariance: Covariance


class Motion(Record):
    """The tracker's settings."""

    sample_s: float
    sigma_m: float
    least_quality: float
    start_sigma_m: float
    start_sigma_m_per_s: float
    noise: Covariance
    """The process covariance Q of one axis."""
    noise_root: Covariance
    """Its lower Cholesky factor."""
    steps: int


def compile_motion(settings: Tracker) -> Records[Motion]:
    """The tracker's settings as one record."""
    motion = Motion.zeros(1)
    t = settings.sample_s
    density = settings.acceleration_density
    for name in Tracker.model_fields.keys() & (Motion.dtype.names or ()):
        motion[name] = getattr(settings, name)
    motion["noise"] = density * t**3 / 3, density * t**2 / 2, density * t
    motion["noise_root"] = tuple(math.sqrt(density * x) for x in (t**3 / 3, 3 * t / 4, t / 4))
    return motion


@rule
def start_covariance(motion: Motion, covariance: Covariance) -> None:
    """The filter's prior."""
    covariance.position = motion.start_sigma_m**2
    covariance.cross = 0.0
    covariance.velocity = motion.start_sigma_m_per_s**2


@rule
def start_track(motion: Motion, track: Track, random: Stream) -> None:
    """Draw the target from the filter's prior."""
    start_covariance(motion, track.covariance)
    for axis in track.axes:
        axis.position_m = motion.start_sigma_m * normal(random)
        axis.velocity = motion.start_sigma_m_per_s * normal(random)
        axis.estimate_m = 0.0
        axis.estimate_velocity = 0.0
        axis.measured_m = 0.0


@rule
def measurement_sigma(motion: Motion, quality: float) -> float:
    """The root of `V = σ² I / max(q, least_quality)`."""
    return float(motion.sigma_m / math.sqrt(max(quality, motion.least_quality)))


@rule
def advance_covariance(motion: Motion, p: Covariance, sigma_m: float) -> tuple[float, float]:
    """One predict and update of the covariance. Return the gains of position and velocity."""
    q = motion.noise
    t = motion.sample_s
    position = p.position + t * (2.0 * p.cross + t * p.velocity) + q.position
    cross = p.cross + t * p.velocity + q.cross
    velocity = p.velocity + q.velocity
    variance = sigma_m * sigma_m
    position_gain = position / (position + variance)
    velocity_gain = cross / (position + variance)
    p.position = position_gain * variance
    p.cross = velocity_gain * variance
    p.velocity = max(0.0, velocity - velocity_gain * cross)
    return position_gain, velocity_gain


@rule
def track_step(motion: Motion, track: Track, sigma_m: float, random: Stream) -> None:
    """Move the target, measure its position, and run one predict and update of the filter."""
    position_gain, velocity_gain = advance_covariance(motion, track.covariance, sigma_m)
    root = motion.noise_root
    t = motion.sample_s
    for axis in track.axes:
        push, kick = two_normals(random)
        axis.position_m += t * axis.velocity + root.position * push
        axis.velocity += root.cross * push + root.velocity * kick
        axis.measured_m = axis.position_m + sigma_m * normal(random)
        predicted_m = axis.estimate_m + t * axis.estimate_velocity
        axis.estimate_m = predicted_m + position_gain * (axis.measured_m - predicted_m)
        axis.estimate_velocity += velocity_gain * (axis.measured_m - predicted_m)


@rule
def tracking_error(track: Track) -> float:
    """The distance from the estimate to the target, in metres."""
    squares = 0.0
    for axis in track.axes:
        squares += (axis.position_m - axis.estimate_m) ** 2
    return math.sqrt(squares)
