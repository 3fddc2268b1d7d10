"""The copy of an agent that a test episode plays, and the digest of an agent given as an object."""

import csv
import io
import random
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from radarjam_bench.scoring.records.digests import digest
from radarjam_bench.scoring.records.formats import folder_name, same_behaviour
from radarjam_bench.scoring.running.copies import fresh_copies
from support import python


def copy_of(agent, seed=0):
    return fresh_copies([agent], seed)[0]


class Agent:
    def __init__(self, log):
        self.parts = {"log": log, "pool": ThreadPoolExecutor(1), "lock": threading.Lock()}
        self.parts |= {"rows": csv.writer(log), "library": np, "sentinel": object()}
        self.history, self.table = [], defaultdict(lambda: np.zeros(2))
        self.remember, self.count = self.history.append, lambda: len(self.history)
        self.luck = [np.random.default_rng(0).random, random.Random(0).random]
        self.text = io.StringIO()


def test_a_copy_shares_handles_and_nothing_else(tmp_path):
    with (tmp_path / "log").open("w") as log:
        agent = Agent(log)
        first, second = copy_of(agent), copy_of(agent)
    assert first.parts == agent.parts
    assert first.parts is not agent.parts
    first.remember(1)
    first.table["new"] += 1
    first.text.write("a")
    found = [(a.count(), len(a.table), a.text.getvalue()) for a in (first, second, agent)]
    assert found == [(1, 1, "a"), (0, 0, ""), (0, 0, "")]


def test_a_seed_reaches_generators_at_any_depth_and_in_every_agent():
    agent = Agent(io.StringIO())
    draws = [
        [draw() for twin in fresh_copies([agent, agent], seed) for draw in twin.luck]
        for seed in (1, 2, 1)
    ]
    assert draws[0] == draws[2]
    assert len({*draws[0], *draws[1]}) == 8


@pytest.mark.parametrize("order", "CF")
def test_views_of_one_memory_stay_one(order):
    import torch

    frames, cache = np.zeros((3, 4), order=order), torch.zeros(3)
    views = torch.from_numpy(frames)[2], frames[::-1, 1], frames, cache[1:].numpy()[1:], cache
    last_row, upside_down, its_frames, newest, its_cache = copy_of(views)
    last_row += 1
    upside_down += [10, 20, 30]
    newest += 5
    assert its_frames.tolist() == [[0, 30, 0, 0], [0, 20, 0, 0], [1, 11, 1, 1]]
    assert its_cache.tolist() == [0, 0, 5]
    assert frames.sum() == cache.sum() == 0


def test_what_cannot_be_copied_is_named():
    agent = SimpleNamespace(rate=1, memory=SimpleNamespace(batches=(n for n in range(3))))
    agent.memory.owner = agent
    with pytest.raises(ValueError, match=r"agent\.memory\.batches \(a generator\) cannot be"):
        copy_of(agent)
    root = None
    for _ in range(2000):
        root = [root]
    with pytest.raises(ValueError, match=r"agent\.root .*RecursionError"):
        copy_of(SimpleNamespace(root=root))


def test_torch_networks_keep_their_optimisers_views_and_parametrisations():
    import torch

    network = torch.nn.GRU(2, 3)
    optimiser = torch.optim.SGD(network.parameters(), 1.0)
    before = network(torch.ones(1, 2))[0]  # `copy.deepcopy` alone refuses a tensor like this.
    twin, its_optimiser, _ = copy_of((network, optimiser, before))
    twin(torch.ones(1, 2))[0].sum().backward()
    its_optimiser.step()
    assert not torch.equal(twin(torch.ones(1, 2))[0], before)
    assert torch.equal(network(torch.ones(1, 2))[0], before)

    cache = torch.zeros(4)
    its_cache, newest = copy_of((cache, cache[-1:]))
    newest += 1
    assert (its_cache.tolist(), cache.sum()) == ([0, 0, 0, 1], 0)

    layer = torch.nn.utils.parametrizations.weight_norm(torch.nn.Linear(1, 1))
    layer.bias.data.zero_()
    copy_of(layer).bias.data += 1
    assert layer.bias.item() == 0

    draws = [torch.rand(1, generator=copy_of(torch.Generator(), seed)) for seed in (1, 2, 1)]
    assert draws[0] == draws[2] != draws[1]


NOTEBOOK = """
import abc, dataclasses, enum, functools, logging, typing, numba, numpy as np, pydantic
RATE, NAMES, LUCK = {rate}, set("abcdef"), np.random.default_rng()
@dataclasses.dataclass
class Options:
    size: int = {size}
@functools.cache
def helper(): return RATE
class Kind(enum.Enum):
    ONE = 1
class Pair(typing.NamedTuple):
    kind: Kind = Kind.ONE
class Config(pydantic.BaseModel):
    pair: Pair = Pair()
class Agent(abc.ABC):
    weights, config, log = np.full(3, {weight}), Config(), logging.getLogger("agent")
    fast = numba.njit(lambda: 1)
    def act(self, observation): return helper(), Options(), NAMES, LUCK, {{"x", "y", "z"}}
"""


def test_a_digest_follows_code_and_data_but_not_the_process_or_the_cell():
    cells = [NOTEBOOK.format(rate=r, size=s, weight=w) for r, s, w in ["111", "211", "121", "112"]]
    code = f"""
from radarjam_bench.scoring.records.digests import digest
for number, cell in enumerate({[*cells, cells[0]]!r}):
    exec(compile(number * chr(10) + cell, f"cell-{{number}}", "exec"))
    print(digest(Agent))
"""
    digests = python("-c", code).split()
    assert (len(set(digests)), digests[0]) == (4, digests[-1])
    assert python("-c", code).split() == digests
    assert digest({"a": 1, "b": [2.0]}) == digest({"b": (2.0,), "a": 1}) != digest({"a": 1})


def test_folder_names_suit_every_file_system():
    names = ["dql", "DQL", "雷达", "干扰", "x" * 999, "x" * 998, "nul", "a.", "..", "a/b", "a:b"]
    folders = [folder_name(name) for name in names]
    assert folders[0] == "dql"
    assert len({each.casefold() for each in folders}) == len(names)
    assert all(
        len(each) <= 41 and each.replace("+", "").replace("-", "").isalnum() for each in folders
    )
    assert all(each.isascii() and each != "nul" for each in folders)


def test_a_fingerprint_forgives_only_the_last_digits():
    assert same_behaviour([1200, 35.5, 0.0], [1200, 35.5 * (1 + 1e-9), 1e-6])
    assert not same_behaviour([1200, 35.5, 0.0], [1200, 35.51, 0.0])
    assert not same_behaviour([1200], [])
