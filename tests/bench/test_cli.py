import os
import re
import site
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from radarjam_agents import AGENTS
from radarjam_bench import TASKS, cli
from support import PAPER, ROOT, command, python


def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path):
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", str(tmp_path), str(ROOT))
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    tops = {path.name for path in (tmp_path / "site").iterdir() if path.suffix != ".dist-info"}
    assert tops == {"radarjam_envs", "radarjam_agents", "radarjam_bench"}
    for data in (
        "radarjam_agents/sb3/settings.toml",
        "radarjam_bench/scoring/baselines/paper.jsonl",
        "radarjam_bench/scoring/reports/report.html",
    ):
        assert (tmp_path / "site" / data).is_file()
    code = """
import sys
from importlib.metadata import entry_points
import radarjam_envs
print(radarjam_envs.__file__)
sys.argv = ["radarjam", "demo", "--runs", "3"]
entry_points(group="console_scripts")["radarjam"].load()()
"""
    output = python(
        "-c", code, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    )
    assert output.startswith(str(tmp_path / "site"))
    assert re.search(r"dql +7.98 ", output)
    assert {"jsr.png", "threat.png", "learning.gif"} <= {
        path.name for path in (tmp_path / "results/demo").iterdir()
    }


def test_help_imports_nothing_heavy():
    code = (
        "import sys, radarjam_bench.cli; print({'numba', 'pydantic', 'scipy'} & sys.modules.keys())"
    )
    assert python("-c", code) == "set()\n"


def test_bench_runs_in_an_environment_that_is_layered_on_another(tmp_path):
    """`uv run --with` makes such a layer."""
    venv.create(tmp_path / "layer", symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(tmp_path / "layer")}))
    lines = [f"import site; site.addsitedir({each!r})\n" for each in site.getsitepackages()]
    (packages / "below.pth").write_text("".join(lines))
    words = "-m radarjam_bench bench --agent random --task round --seeds 1 --first-seed 4 --dev"
    layered = [tmp_path / "layer/bin/python", *words.split()]
    done = subprocess.run(layered, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "results/bench/round.dev/random/seed-4.json").is_file()


def test_list_names_everything():
    words = set(command("list").stdout.split())
    assert {"RadarJam/Pulse-v0", "radarjam/duel-v0", "paper", "duel", *AGENTS, *TASKS} <= words


def test_scenario_check(tmp_path):
    (tmp_path / "my radar.toml").write_text(PAPER.replace("search", "[bold]$x^$"))
    done = command("scenario", "check", tmp_path / "my radar.toml", "--out", tmp_path)
    lines = [line.split() for line in done.stdout.splitlines()]
    assert ["0", "[bold]$x^$", "60", "7.98", "6.22", "0"] in lines
    assert ["7", "guidance", "169", "5.15", "7.26", "4"] in lines
    assert (tmp_path / "my radar.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("scenario check absent.toml", "absent.toml"),
        ("bench --agent dlq", "'dql'?"),
        ("bench --agent absent.py:Agent", "no file"),
        ("bench --agent radarjam_agents.uniform:Absent", "has no 'Absent'"),
        ("bench --agent absent:Agent", "no module"),
        ("bench --agent dql --task nosy", "did you mean 'noisy'"),
        ("bench --agent dql --backend dask", "unknown backend"),
        ("bench --agent dql --backend joblib", "unknown backend"),
        ("bench --agent dql --seeds 0", "--seeds"),
        ("bench --agent dql(bonus=open('x'))", "literal values"),
        ("bench --agent absent.npz", "cannot load absent.npz"),
        ("bench --agent dql --task paper@3", "no dial"),
        ("bench --agent dql --task paper@all", "no dial"),
        ("watch dql --out film.mp4", "should end in .gif"),
        ("report absent", "holds no results"),
        ("tournament --game chess", "unknown game"),
        ("reproduce dql --out file/x", "Not a directory"),
    ],
)
def test_bad_usage_exits_2_with_one_message(tmp_path, monkeypatch, capsys, arguments, cause):
    (tmp_path / "file").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["radarjam", *arguments.split()])
    monkeypatch.setattr(sys, "excepthook", sys.excepthook)  # Typer replaces it.
    with pytest.raises(SystemExit) as ending:
        cli.main()
    errors = capsys.readouterr().err
    assert (ending.value.code, errors.count("Error:")) == (2, 1)
    assert cause in errors
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
