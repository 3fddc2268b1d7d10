"""Each example on the integrations page, against the real library, in a process of its own."""

import os
import sys

import pytest

from support import examples, python

EXAMPLES = [*examples("docs/environments/conventions.md"), *examples("docs/integrations.md")]
NAMES = [
    *("conventions", "sb3", "maskable", "vector"),
    *("rllib", "rllib-games", "torchrl", "benchmarl", "supersuit", "minari"),
]


@pytest.mark.parametrize(("name", "code"), list(zip(NAMES, EXAMPLES, strict=True)), ids=NAMES)
def test_example(name, code, tmp_path):
    # The Makefile puts BenchMARL and the older TorchRL that it needs in a folder of their own.
    path = {"PYTHONPATH": f"{sys.prefix}/benchmarl"} if name == "benchmarl" else {}
    python("-c", code, cwd=tmp_path, env=os.environ | path, timeout=900)
    if name == "sb3":
        (video,) = tmp_path.glob("videos/*.mp4")
        assert video.stat().st_size > 1000
