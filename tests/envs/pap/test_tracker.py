import warnings

import numpy as np
import pytest
from scipy import linalg, stats

from radarjam_envs.pap.observation import read
from radarjam_envs.pap.rendering import traced_track
from support import assert_same, make, make_vec

with warnings.catch_warnings(action="ignore"):  # Its docstrings hold invalid escapes.
    from filterpy.common import Q_continuous_white_noise
    from filterpy.kalman import KalmanFilter

TRACKER = {"sample_s": 0.5, "acceleration_density": 3.0, "sigma_m": 4.0}
A = np.kron(np.eye(3), [[1, 0.5], [0, 1]])
H = np.kron(np.eye(3), [[1, 0]])
Q = Q_continuous_white_noise(2, 0.5, 3.0, block_size=3)


def quality(info):
    signal = info["beta"] @ info["alpha"] ** 2
    return signal / (signal + info["beta"] @ info["beta"]) if signal else 0


def matrix(covariance):
    position, cross, velocity = covariance.tolist()
    return np.array([[position, cross], [cross, velocity]])


def test_the_filter_equals_filterpys():
    env = make("Probe", tracker=TRACKER, reward="tracking", render_mode="ansi")
    env.reset(seed=0)
    reference = KalmanFilter(6, 3)
    reference.F, reference.H, reference.Q, reference.P = A, H, Q, np.diag([1e4, 1e2] * 3)
    for probe in ([1, 0, 0, 0], [0, 0, 0, 0], [0.1, 0.2, 0, 0.1]):
        _, reward, _, _, info = env.step(probe)
        for track in traced_track(env.game)[-10:]:
            axes = track["axes"]
            reference.predict()
            reference.update(axes["measured_m"], 16 / max(quality(info), 0.001))
            ours = np.column_stack([axes["estimate_m"], axes["estimate_velocity"]])
            np.testing.assert_allclose(ours.ravel(), reference.x.ravel())
            np.testing.assert_allclose(np.kron(np.eye(3), matrix(track["covariance"])), reference.P)
        error = np.linalg.norm(H @ reference.x.ravel() - axes["position_m"])
        assert (info["tracking_error"], reward) == pytest.approx((error, -error / 4))


def test_under_noise_the_observed_covariance_follows_from_what_was_heard():
    env = make("Probe", tracker=TRACKER, response_noise=0.3)
    env.reset(seed=0)
    reference = KalmanFilter(6, 3)
    reference.F, reference.H, reference.Q, reference.P = A, H, Q, np.diag([1e4, 1e2] * 3)
    for probe in np.random.default_rng(0).random((8, 4)):
        parts = read(env.step(probe)[0], env.terms)
        heard = parts.answers.clip(0, 1) / max(1, np.linalg.norm(parts.answers.clip(0, 1)))
        for _ in range(10):
            reference.predict()
            variance = 16 / max(quality({"alpha": parts.probes, "beta": heard}), 0.001)
            reference.update(np.zeros(3), variance)
        (p, cross), (_, v) = reference.P[:2, :2]
        expected = p / (p + 16), cross / np.sqrt(p * v), v / (v + 100)
        assert parts.covariance == pytest.approx(expected, rel=1e-5)


def test_noise_leaves_the_first_rounds_tracking_as_it_was():
    infos = []
    for noise in (0, 0.3):
        env = make("Probe", response_noise=noise, reward="tracking")
        env.reset(seed=0)
        infos.append(env.step([0.5] * 4)[1:])
    assert_same(*infos)


def test_the_covariance_reaches_the_riccati_steady_state():
    env = make("Probe", tracker=TRACKER)
    env.reset(seed=0)
    info = [env.step([0.5] * 4) for _ in range(30)][-1][4]
    noise = 16 / quality(info) * np.eye(3)
    prior = linalg.solve_discrete_are(A.T, H.T, Q, noise)
    posterior = prior - prior @ H.T @ np.linalg.solve(H @ prior @ H.T + noise, H @ prior)
    ours = matrix(env.game.sim.states["track"]["covariance"][0])
    np.testing.assert_allclose(ours, posterior[:2, :2])


@pytest.mark.parametrize("rounds", [0, 1, 8])
def test_errors_are_consistent_with_the_covariance(rounds):
    envs = make_vec("Probe", 3000, theta=[0.3] * 4, tracker=TRACKER)
    envs.reset(seed=0)
    for number in range(rounds):
        envs.step(np.full((3000, 4), 0.5 / (1 + number)))
    track = envs.game.sim.states["track"]
    axes = track["axes"]
    errors = np.stack(
        [axes["position_m"] - axes["estimate_m"], axes["velocity"] - axes["estimate_velocity"]]
    )
    normalised = np.einsum(
        "ina,ij,jna->n", errors, np.linalg.inv(matrix(track["covariance"][0])), errors
    )
    assert stats.kstest(normalised, stats.chi2(6).cdf).pvalue > 0.001
