import tracemalloc

import numpy as np
import pytest

from radarjam_envs.adaptive.patterns import Jitter, Range, Reside, Slide, cycle
from radarjam_envs.adaptive.scenario import Level, Mode, Radar, Scenario, load_scenario
from support import PAPER, Constant, episode, make, one_mode, paper, physical

SAVED = {
    "byte-order mark": b"\xef\xbb\xbf" + PAPER.encode(),
    "CRLF": PAPER.replace("\n", "\r\n").encode(),
    "CR": PAPER.replace("\n", "\r").encode(),
    "whole floats": PAPER.replace("= 80\n", "= 80.0\n").replace(", 5]", ", 5.0]").encode(),
    "quoted number": PAPER.replace("= 80\n", '= "80"\n').encode(),
    "no last newline": PAPER.rstrip().encode(),
}


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_equals_the_clean_one(tmp_path, content):
    path = tmp_path / "my radars" / "écran 1.TOML"
    path.parent.mkdir()
    path.write_bytes(content)
    assert load_scenario(path) == load_scenario(str(path)) == load_scenario("Paper")


def test_accented_names_load_and_render(tmp_path):
    path = tmp_path / "a.toml"
    path.write_text(
        PAPER.replace("search", "Veille à l'été").replace("spot", "Cible\u0301"), "utf-8"
    )
    env = make("Pulse", scenario=path, render_mode="ansi")
    env.reset(seed=0)
    env.step(env.equipment.from_physical("CIBLÉ", 8500, 1300))
    assert "Veille à l'été" in env.render()
    assert env.game.draw(0).any()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("width_us = 80", "width_us = -80", r"radar\.levels\[0\]\.modes\[0\]\.width_us: .*greater"),
        ("width_us = 80", "widht_us = 80", r"modes\[0\]: .*'widht_us'; did you mean 'width_us'"),
        ("bandwidth_mhz = 150", "Bandwidth_MHz = 150", "did you mean 'bandwidth_mhz'"),
        ("width_us = 80", "", r"modes\[0\]\.width_us: Field required"),
        ("width_us = 80", "width_us = nan", r"width_us: .*finite"),
        ("width_us = 80", "width_us = true", r"width_us: expected a number"),
        ("width_us = 80", "width_us = 80,5", r"line \d+"),
        ("stagger = [1100, 1320, 1470]", "stagger = []", r"pri_us\.stagger: .*at least 1"),
        ("stagger = [1100", "staggered = [1100", "pri_us: .*reside, slide, stagger or jitter"),
        ("[8500, 5]", "[8500, 2.5]", r"carrier_mhz\.reside\[0\]\[1\]"),
        ("[8500, 11500]", "[11500, 8500]", "carrier_mhz: jitter must be"),
        ("step = 600, stop = 10000", "step = 0, stop = 10000", r"carrier_mhz\.slide: step 0"),
        ("sjr_db = -7", "sjr_db = -3", "retreat_below_sjr_db must not be above"),
        ("dwell_ms = 80", "dwell_ms = 2", r"levels\[0\]: dwell_ms = 2 holds 1 pulses"),
        ('"blocking"', '"Spot"', "jammer: .*name of its own"),
        ("dwell_ms = 80", "dwell_ms = 1e9", "dwell_ms.*limit is 10,000"),
        ("step = 500", "step = 1e-6", r"carrier_mhz: step 1e-06 .*limit"),
        ("step = 500", "step = 0.5", "carrier_mhz has 8,001 values, past the limit of 4,096"),
        ("[8500, 5]", "[8500, 2000000000]", "reside lasts longer than the limit"),
        ("bandwidth_ratio = 3", f"bandwidth_ratio = {list(range(1, 4000))}\n#", None),
        ("[link]", "#" * 1_000_000 + "\n[link]", "limit of 1,000,000 bytes"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_bad_file_is_refused_by_field_without_allocating(tmp_path, old, new, message):
    path = tmp_path / "bad.toml"
    text = PAPER.replace(old, new, 1)
    if message is None:
        text, message = (
            text.replace("step = 100", "step = 10"),
            "actions, past the limit of 1,000,000",
        )
    path.write_text(text)
    load_scenario("paper")
    tracemalloc.start()
    with pytest.raises(ValueError, match=f"bad.toml: .*{message}"):
        make("Pulse", scenario=path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000


def test_another_encoding_is_refused_by_name(tmp_path):
    path = tmp_path / "wide.toml"
    path.write_text(PAPER, "utf-16")
    with pytest.raises(ValueError, match=r"wide\.toml: not UTF-8"):
        load_scenario(path)


def test_a_scenario_built_in_python_plays_its_patterns():
    mode = Mode(
        carrier_mhz=Slide(slide=Range(start=9500, step=500, stop=8400)),
        bandwidth_mhz=Jitter(jitter=(100, 200)),
        pri_us=Reside(reside=[(900, 2), (1000, 1)]),
        width_us=80,
        power_kw=np.float32(100),
    )
    levels = [Level(name="only", dwell_ms=5.6, modes=[mode])]
    radar = Radar(escalate_above_sjr_db=-4, retreat_below_sjr_db=-7, levels=levels)
    base = load_scenario("paper")
    env = make(
        "Pulse", scenario=Scenario(link=base.link, radar=radar, jammer=base.jammer), rounds=1
    )
    # The sixth pulse ends exactly on the dwell, and so counts.
    seen = physical(env, [step[0] for step in episode(env, Constant([0, 0, 0]))])
    assert seen["scored_carrier_mhz"] == pytest.approx([9000, 8500, 9500, 9000, 8500])
    assert seen["scored_pri_us"] == pytest.approx([900, 1000, 900, 900, 1000])


def test_fractional_steps_reach_their_stop():
    assert cycle(Slide(slide={"start": 0.1, "step": 0.1, "stop": 0.3})).tolist() == [0.1, 0.2, 0.3]


def test_a_jittered_pri_counts_at_its_midpoint():
    env = make("Pulse", scenario=one_mode(10, pri_us={"jitter": [100, 1900]}), rounds=1)
    assert {len(episode(env, Constant([0, 0, 0]), seed)) for seed in range(5)} == {9}


def test_spaces_follow_the_scenario():
    scenario = paper()
    scenario["jammer"]["modes"].append(
        scenario["jammer"]["modes"][0] | {"name": "x", "delay_us": 750}
    )
    assert make("Pulse", scenario=scenario).action_space.nvec.tolist() == [3, 9, 9]
    assert make("PulseFlat", scenario=scenario).action_space.n == 104 + 9
    assert make("Round", scenario=scenario).action_space.n == 3
