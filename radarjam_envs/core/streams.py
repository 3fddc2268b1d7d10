"""Random numbers from a 64-bit `stream` field of any record (SplitMix64)."""

import math
from typing import Any, Protocol

import numpy as np

from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiling.inlining import rare_rule, rule

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Stream(Protocol):
    """Any record that has a random stream."""

    stream: Any
    """A uint64."""


@rule
def scramble(bits: Any) -> Any:
    """SplitMix64's output function: a bijection that spreads nearby integers far apart."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def spawn_seed(seed: int | None, *purpose: int) -> int:
    """A 64-bit seed for one `purpose`, independent of `seed` itself and of other purposes."""
    return int(np.random.SeedSequence(seed, spawn_key=purpose).generate_state(1, np.uint64)[0])


def agent_seed(seed: int | None, *purpose: int) -> int:
    """`spawn_seed`, small enough for any library that an agent may hand it to."""
    return spawn_seed(seed, *purpose) % 2**31


@rule
def random_bits(owner: Stream) -> Any:
    """The stream's next 64 random bits."""
    owner.stream += _GOLDEN
    return scramble(owner.stream)


@rule
def uniform(owner: Stream) -> float:
    """Uniform on [0, 1)."""
    return float(np.int64(random_bits(owner) >> np.uint64(11))) * 2.0**-53


@rule
def below(owner: Stream, count: int) -> int:
    """Uniform on 0, ..., count - 1."""
    return int(uniform(owner) * count)


def _ziggurat_edges() -> Array:
    """Right edges of 256 layers of equal area under the normal density (Marsaglia and Tsang)."""
    tail = 3.6541528853610088
    area = 4.92867323399e-3
    edges = [area / math.exp(-(tail**2) / 2), tail]
    while len(edges) < 256:
        edges.append(math.sqrt(-2 * math.log(area / edges[-1] + math.exp(-(edges[-1] ** 2) / 2))))
    return np.array([*edges, 0.0])


_EDGES = _ziggurat_edges()
_INNER_EDGES = _EDGES[1:].copy()
_HEIGHTS = np.exp(-(_EDGES**2) / 2)
_RISES = np.diff(_HEIGHTS)


@rule
def _ziggurat_point(bits: Any) -> tuple[Any, float]:
    """A layer from the low 8 of 32 bits, and a signed place across it from the other 24."""
    layer = bits & np.uint64(255)
    return layer, float(np.int32(bits) >> 8) * 2.0**-23 * _EDGES[layer]


@rare_rule
def _normal_from_fringe(owner: Stream, layer: int, x: float) -> float:
    while abs(x) >= _INNER_EDGES[layer]:
        if layer == 0:
            excess = -math.log(1.0 - uniform(owner)) / _EDGES[1]
            if -2.0 * math.log(1.0 - uniform(owner)) > excess * excess:
                return math.copysign(_EDGES[1] + excess, x)
            continue
        height = _HEIGHTS[layer] + uniform(owner) * _RISES[layer]
        if height < math.exp(-0.5 * x * x):
            break
        layer, x = _ziggurat_point(random_bits(owner))
    return x


@rule
def _normal_from(owner: Stream, bits: Any) -> float:
    layer, x = _ziggurat_point(bits)
    return x if abs(x) < _INNER_EDGES[layer] else _normal_from_fringe(owner, layer, x)


@rule
def normal(owner: Stream) -> float:
    """Standard normal, by the ziggurat method, at the resolution of a float32."""
    return _normal_from(owner, random_bits(owner))


@rule
def two_normals(owner: Stream) -> tuple[float, float]:
    """Two independent standard normals from the halves of one draw."""
    bits = random_bits(owner)
    return _normal_from(owner, bits), _normal_from(owner, bits >> np.uint64(32))
