"""Where jobs run: on this machine, or on Ray. Either way, each has a fresh process."""

import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TypeAlias
from unittest.mock import patch

from joblib import cpu_count

from radarjam_bench.scoring.running.process import Call, CallResult, in_fresh_process
from radarjam_envs.core.settings import InputError, require_extra

Execute: TypeAlias = Callable[[Call, threading.Event], CallResult]
"""Makes a call and waits for it, or gives it up once the event is set."""

_MOST_ON_A_CLUSTER = 512


@contextmanager
def on_this_machine(workers: int | None, gpus: float) -> Iterator[tuple[Execute, int]]:
    """Yield how to make a call, and how many to make at once."""
    yield in_fresh_process, workers or cpu_count()


@contextmanager
def local_ray(cores: int = -1) -> Iterator[None]:
    """A private Ray on loopback, with no dashboard and no usage statistics."""
    require_extra("ray", "ray")
    # The second keeps Ray from asking the network for this machine's address and listening there.
    quiet = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    with patch.dict(os.environ, quiet):
        os.environ.pop("RAY_ADDRESS", None)
        import ray
        from ray._private import node, ray_constants

        # Even with both turned off, Ray's API server would query cloud metadata addresses.
        with (
            patch.object(node.Node, "start_api_server"),
            patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        ):
            ray.init("local", num_cpus=cpu_count() if cores < 0 else cores, include_dashboard=False)
            try:
                yield
            finally:
                ray.shutdown()


@contextmanager
def _joined_ray(address: str) -> Iterator[None]:
    import ray

    try:
        ray.init(address)
    except (ConnectionError, ImportError, RuntimeError, ValueError) as error:
        raise InputError(f"cannot join Ray at RAY_ADDRESS={address}: {error}") from None
    try:
        yield
    finally:
        ray.shutdown()


@contextmanager
def on_ray(workers: int | None, gpus: float) -> Iterator[tuple[Execute, int]]:
    """Use the cluster that is already joined or at `RAY_ADDRESS`, or else a private local one."""
    require_extra("ray", "ray")
    address = os.environ.get("RAY_ADDRESS", "").strip()
    with ExitStack() as stack:
        if not ("ray" in sys.modules and sys.modules["ray"].is_initialized()):
            # Given these two, Ray itself would start a cluster, without `local_ray`'s guards.
            private = address.casefold() in ("", "local")
            stack.enter_context(local_ray(workers or -1) if private else _joined_ray(address))
        import ray

        if gpus:
            most = max(node["Resources"].get("GPU", 0) for node in ray.nodes() if node["Alive"])
            if most < gpus:  # Ray would wait for such a node for ever.
                raise InputError(f"each run asks for {gpus:g} GPUs, and no node has over {most:g}")
        # Ray would otherwise repeat a job that kills its worker, perhaps without end.
        remote: Any = ray.remote(num_cpus=1, num_gpus=gpus, max_retries=0)(in_fresh_process)

        def execute(call: Call, stop: threading.Event) -> CallResult:
            reference = remote.remote(call)
            while not ray.wait([reference], timeout=0.2)[0]:
                if stop.is_set():
                    ray.cancel(reference, force=True)
                    return {"status": "failed", "message": "it was stopped"}
            try:
                return dict(ray.get(reference))
            except ray.exceptions.RayError as error:
                return {"status": "failed", "message": f"Its Ray worker failed: {error}"}

        yield execute, workers or _MOST_ON_A_CLUSTER


BACKENDS = {"local": on_this_machine, "ray": on_ray}
