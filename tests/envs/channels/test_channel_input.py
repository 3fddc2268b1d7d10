"""The channel game's keys: from files, and when they are wrong."""

import gymnasium as gym
import pettingzoo
import pytest

from support import assert_same, make

FILE = """\
channels = 6
steps = 20

[background]
on = 0.1
off = [0.2, 0.2, 0.3, 0.3, 0.4, 0.4]

[radars]
senses = "own"
widths = [1, 2]

[jammers]
count = 2
played_by = ["sweep(dwell=2)", {ring = 1, chase = 3}]
"""
KEYS = {
    "channels": 6,
    "steps": 20,
    "background": {"on": 0.1, "off": [0.2, 0.2, 0.3, 0.3, 0.4, 0.4]},
    "radars": {"senses": "own", "widths": [1, 2]},
    "jammers": {"count": 2, "played_by": ["sweep(dwell=2)", {"ring": 1, "chase": 3}]},
}


def steps(env):
    return [env.reset(seed=0), *(env.step(move % 11) for move in range(20))]


@pytest.mark.parametrize("text", [FILE, "\ufeff" + FILE.replace("\n", "\r\n")])
def test_a_file_gives_the_game_that_its_keys_do_and_its_spec_outlives_it(text, tmp_path):
    (path := tmp_path / "game.toml").write_bytes(text.encode())
    env = make("ChannelRadar", scenario=path)
    changed = make("ChannelRadar", scenario=str(path), steps=30, radars={"flip": 0.5})
    path.unlink()
    for each in (env, gym.make(env.spec), make("ChannelRadar", scenario=KEYS)):
        assert_same(steps(each), steps(make("ChannelRadar", **KEYS)))
    assert (changed.steps, changed.radars.flip, changed.radars.senses) == (30, 0.5, "own")
    assert gym.make(changed.spec).radars == changed.radars


def test_a_file_cannot_name_code(tmp_path):
    (tmp_path / "code.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nclass A: ...")
    (path := tmp_path / "game.toml").write_text(f"jammers.played_by = ['{tmp_path}/code.py:A']")
    with pytest.raises(ValueError, match=r"game\.toml: jammers\.played_by: .*not code"):
        make("ChannelRadar", scenario=path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"radars": {"widths": [1, 9]}}, r"radars\.widths: 9 is over the 8 channels"),
        ({"jammers": {"powers": [-1]}}, r"jammers\.powers\[0\]"),
        ({"jammers": {"moves": [[1] * 8, [1, -1] * 4]}}, r"jammers\.moves\[1\]\[1\]"),
        ({"radars": {"moves": [[1] * 8, [1] * 7]}}, r"radars\.moves\[1\]: it has 7 powers"),
        ({"radars": {"moves": [[1] * 8], "widths": [2]}}, "radars: give either moves"),
        ({"radars": {"widths": [2, 2]}}, "radars: widths holds a value twice"),
        ({"values": [1, 2]}, "values: it has 2 entries"),
        ({"values": float("nan")}, "values"),
        ({"background": {"on": 0.1}}, "background: give either"),
        ({"background": {"on": [0.1] * 7, "off": 0.1}}, r"background\.on: it has 7"),
        ({"background": {"on": 0, "off": 0}}, "background: where on and off are both 0"),
        ({"background": {"busy": [0.6, 0.2]}}, r"background: busy is \[low, high\]"),
        ({"radars": {"count": 0}}, r"radars\.count"),
        ({"radars": {"sense": "own"}}, "radars: .*did you mean 'senses'"),
        ({"jammers": {"count": 2, "played_by": ["ring"] * 3}}, "jammers: played_by lists 3 seats"),
        ({"jammers": {"played_by": "swep"}}, r"jammers\.played_by: .*did you mean 'sweep'"),
        ({"jammers": {"played_by": "markov(table=[[1, 0], [0, 0]])"}}, r"table\[1\]: a row needs"),
        ({"jammers": {"played_by": "markov(table=[[1, 0], [1]])"}}, r"table\[1\]: .*square"),
        ({"jammers": {"played_by": "markov(table=[[1]])"}}, r"played_by .*table: it has 1 rows"),
        ({"jammers": {"played_by": "stay(moves=[8])"}}, "moves: this side's moves run from 0 to 7"),
        ({"jammers": {"count": 0}, "radars": {"played_by": "stay"}}, "leaves no seat open"),
        ({"scenario": "absent.toml"}, "no file absent.toml"),
        ({"channels": 1025}, "channels"),
        ({"jammers": {"count": 257}}, r"jammers\.count"),
        ({"channels": 1024, "radars": {"widths": [*range(1, 1025)]}}, "past the limit of 4,096"),
        ({"jammers": {"played_by": "sweep(dwell=60000)"}}, "dwell: .*past the limit"),
    ],
)
def test_bad_input_names_its_key(keys, cause):
    with pytest.raises(ValueError, match=cause):
        pettingzoo.make("parallel", "radarjam/channels-v0", **keys)


def test_a_view_refuses_an_agent_that_would_have_no_seat():
    with pytest.raises(ValueError, match="opponent has no seat"):
        make("ChannelRadar", opponent="ring", jammers={"played_by": "sweep"})
    with pytest.raises(ValueError, match="teammates has no seat"):
        make("ChannelRadar", teammates="ring")
    with pytest.raises(ValueError, match="this game has no jammer"):
        make("ChannelJammer", jammers={"count": 0})
    with pytest.raises(ValueError, match="num_envs × players × channels"):
        gym.make_vec("RadarJam/ChannelRadar-v0", 2**20, channels=1024)
