import numba
import numpy as np
from scipy import stats

from radarjam_envs.core.arrays import record
from radarjam_envs.core.streams import two_normals, uniform


@numba.njit
def draw(owners, count):
    out = np.empty((count, 3))
    for i in range(count):
        out[i, 0] = uniform(owners[0])
        out[i, 1], out[i, 2] = two_normals(owners[0])
    return out


def test_the_stream_is_splitmix64():
    """From a state of 0, the reference implementation's first output is 0xE220A8397B1DCDAF."""
    first = draw(np.zeros(1, record(stream="u8")), 1)[0, 0]
    assert first == (0xE220A8397B1DCDAF >> 11) / 2**53


def test_normals_are_normal_into_the_tails_and_independent():
    normals = draw(np.zeros(1, record(stream="u8")), 2_000_000)[:, 1:]
    edges = np.array([-np.inf, *np.arange(-4.25, 4.3, 0.125), np.inf])
    counts = np.histogram(normals, edges)[0]
    assert stats.chisquare(counts, normals.size * np.diff(stats.norm.cdf(edges))).pvalue > 0.001
    assert abs(np.corrcoef(np.abs(normals.T))[0, 1]) < 0.003
