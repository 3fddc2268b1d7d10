"""The copy of an agent that a test episode plays, and the digest of an agent given as an object."""

import random
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from radarjam_bench.scoring.records.digests import digest
from radarjam_bench.scoring.records.formats import folder_name, same_behaviour
from radarjam_bench.scoring.running import copies
from radarjam_bench.scoring.running.copies import Snapshot
from support import python


@pytest.fixture(autouse=True)
def leave_the_tests_own_modules_alone(monkeypatch):
    monkeypatch.setattr(copies, "is_users_module", lambda name: False)


class Agent:
    def __init__(self, log):
        self.parts = {"log": log, "pool": ThreadPoolExecutor(1), "lock": threading.Lock()}
        self.history, self.table = [], defaultdict(lambda: np.zeros(2))
        self.remember, self.count = self.history.append, lambda: len(self.history)
        self.luck = [np.random.default_rng(0).random, random.Random(0).random]


def test_a_copy_shares_only_what_cannot_be_copied(tmp_path):
    with (tmp_path / "log").open("w") as log:
        agent = Agent(log)
        snapshot = Snapshot(agent)
        first, second = snapshot.copy(), snapshot.copy()
    assert first.parts == agent.parts
    assert first.parts is not agent.parts
    first.remember(1)
    first.table["new"] += 1
    assert [(each.count(), len(each.table)) for each in (first, second, agent)] == [
        (1, 1),
        (0, 0),
        (0, 0),
    ]


def test_objects_that_pass_attributes_on_are_copied():
    class Proxy:
        def __init__(self):
            self.inner = []

        def __getattr__(self, name):
            return getattr(self.inner, name)

    class Options(dict):
        __getattr__ = dict.__getitem__

    original = Proxy(), Options(rate=1)
    proxy, options = Snapshot(original).copy()
    proxy.append(options.rate)
    assert (proxy.inner, original[0].inner, options is original[1]) == ([1], [], False)


def test_a_seed_reaches_generators_at_any_depth():
    snapshot = Snapshot(Agent(None))
    draws = [[draw() for draw in snapshot.copy(seed).luck] for seed in (1, 2, 1)]
    assert draws[0] == draws[2]
    assert len({*draws[0], *draws[1]}) == 4


def test_a_torch_network_is_copied_with_its_optimiser_and_graph():
    import torch

    network = torch.nn.GRU(2, 3)
    optimiser = torch.optim.SGD(network.parameters(), 1.0)
    before = network(torch.ones(1, 2))[0]  # `copy.deepcopy` refuses a tensor like this.
    twin, its_optimiser, _ = Snapshot((network, optimiser, before)).copy(0)
    twin(torch.ones(1, 2))[0].sum().backward()
    its_optimiser.step()
    assert not torch.equal(twin(torch.ones(1, 2))[0], before)
    assert torch.equal(network(torch.ones(1, 2))[0], before)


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
