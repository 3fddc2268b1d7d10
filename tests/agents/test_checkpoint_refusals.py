import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pettingzoo
import pytest
from gymnasium import wrappers

import radarjam_agents as agents
from playing import under_way
from radarjam_agents import checkpoint
from radarjam_agents.checkpoint import Checkpoint
from radarjam_bench.scoring.running.budget import BudgetedEnv, StepBudget
from radarjam_envs.adaptive.wrappers import TabularObservation
from support import assert_same, make, short


@pytest.fixture
def path(tmp_path):
    return tmp_path / "odd.npz"


def rescaled(low):
    return wrappers.RescaleAction(make("Probe"), np.float32(low), np.float32(1))


@pytest.mark.parametrize(
    ("name", "own", "other"),
    [("torch-ppo", "Probe", "Respond"), ("exp3", "DuelRadar", "DuelJammer")],
)
def test_a_checkpoint_refuses_another_seat(name, own, other, path):
    agents.make(name, make(own)).save(path)
    assert agents.load(path, make(own)).name == name
    with pytest.raises(agents.UnsupportedEnv, match=r"odd\.npz.*seat: the radar's, not the jam"):
        agents.load(path, make(other))


def test_a_pettingzoo_game_has_both_seats(path):
    game = pettingzoo.make("parallel", "radarjam/pap-v0")
    for then, now in ((game, make("Probe")), (make("Probe"), game)):
        agents.make("first-order", then).save(path)
        assert agents.load(path, now).name == "first-order"


@pytest.mark.parametrize(
    "envs",
    [
        lambda: [make("Probe"), rescaled(-1), rescaled(-2), wrappers.ClipAction(make("Probe"))],
        lambda: [make("Round"), wrappers.NormalizeObservation(make("Round"))],
        lambda: [TabularObservation(make("Round"), [each]) for each in ("mode", "level")],
    ],
)
def test_a_checkpoint_needs_the_wrappers_that_it_was_saved_under(envs, path):
    for saved, env in enumerate(envs()):
        agents.make("random", env).save(path)
        for number, other in enumerate(envs()):
            if number == saved:
                agents.load(path, wrappers.RecordEpisodeStatistics(other))
                agents.load(path, BudgetedEnv(other, StepBudget(0)))
            else:
                with pytest.raises(agents.UnsupportedEnv, match=r"odd\.npz.*other wrappers"):
                    agents.load(path, other)


def test_a_header_without_seat_or_wrappers_opens_under_any():
    stored = Path(__file__).parent / "data" / "ppo-format-1.npz"
    assert not {"seat", "wrappers"} & Checkpoint.read(stored)[0].env.keys()
    assert agents.load(stored, wrappers.NormalizeObservation(make("Pulse"))).name == "ppo"


def test_no_cut_or_flipped_byte_loads_as_another_agent(path):
    env, agent, _ = under_way("exp3")
    agent.save(path)
    content, (header, arrays) = path.read_bytes(), Checkpoint.read(path)
    for place in range(0, len(content), 3):
        path.write_bytes(content[:place] + bytes([content[place] ^ 0x81]) + content[place + 1 :])
        try:
            found = Checkpoint.read(path)
        except ValueError:
            continue
        assert found[0] == header  # The byte was one such as a date's.
        assert_same(found[1], arrays)
    for length in range(0, len(content), 37):
        path.write_bytes(content[:length])
        with pytest.raises(ValueError, match=r"odd\.npz.*damaged"):
            agents.load(path, env)


@pytest.mark.parametrize("name", ["dql", "a2c"])
def test_a_header_of_the_wrong_types_is_refused(name, path):
    agents.make(name, env := make("Round")).save(path)
    header, arrays = Checkpoint.read(path)
    good = header.model_dump()
    headers = [[], 1, None, *(good | {key: odd} for key in good for odd in (None, [1], "?", -1))]
    headers += [good | {"env": good["env"] | {"wrappers": odd}} for odd in (3, [3], [{}])]
    headers += [good | {"settings": {key: "?"}} for key in ("env", "algorithm", "learning_rate")]
    for each in headers:
        np.savez(path, header=np.frombuffer(json.dumps(each).encode(), np.uint8), **arrays)
        with pytest.raises(ValueError, match=r"odd\.npz"):
            agents.load(path, env)


@pytest.mark.parametrize(
    ("name", "key", "field"),
    [
        ("dql", "first.rows", "best"),
        ("dql", "first.digits", "position"),
        ("chaos-ga", "pulses.rows", "best"),
        ("planner", "log.pulses", "aim"),
        ("planner", "log.pulses", "carrier"),
        ("planner", "opening_carrier", ...),
        ("deceptive", "order", ...),
        ("robust", "order", ...),
    ],
)
@pytest.mark.parametrize("index", [-100, 100])
def test_an_index_out_of_range_is_refused(name, key, field, index, path):
    env, agent, _ = under_way(name)
    agent.save(path)
    header, arrays = Checkpoint.read(path)
    arrays[key][field] = index
    header.write(path, arrays)
    with pytest.raises(ValueError, match=r"odd\.npz"):
        agents.load(path, env)


def test_a_best_action_of_a_larger_jamming_mode_is_refused(path):
    scenario = short()
    scenario["jammer"]["modes"][1]["carrier_mhz"] = 9000
    agent = agents.make("dql", env := make("Pulse", scenario=scenario))
    agent.learn(500)
    agent.save(path)
    agents.load(path, env)
    header, arrays = Checkpoint.read(path)
    arrays["first.rows"]["best"] = 1
    header.write(path, arrays)
    with pytest.raises(ValueError, match=r"odd\.npz.*best action"):
        agents.load(path, env)


def test_a_small_file_that_claims_much_memory_is_refused(path, monkeypatch):
    claim = io.BytesIO()
    shape = {"descr": "<f8", "fortran_order": False, "shape": (2**50,)}
    np.lib.format.write_array_header_1_0(claim, shape)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("header.npy", claim.getvalue())
    with pytest.raises(ValueError, match=r"odd\.npz.*damaged"):
        agents.load(path, make("Round"))
    monkeypatch.setattr(checkpoint, "MAX_BYTES", 10**6)
    np.savez_compressed(path, header=np.zeros(10**6))
    with pytest.raises(ValueError, match=r"odd\.npz.*past the limit"):
        agents.load(path, make("Round"))
