"""The tasks of the principal-agent game."""

from radarjam_bench.scoring.task import Dial, Task

PAP = Task(
    name="pap",
    version=1,
    tests="Inferring the jammer's utility",
    envs=("RadarJam/Probe-v0",),
    budget=100_000,
    episodes=30,
    hides=True,
    best="informed",
)

PAP_NOISY = PAP.changed(
    name="pap-noisy", version=2, tests="The same through noise", settings={"response_noise": 0.05}
)

PAP_DRIFT = PAP.changed(
    name="pap-drift",
    version=1,
    tests="Following a utility that drifts",
    settings={"channels": 16, "rounds": 100, "response_noise": 0.1, "theta_drift": 0.1},
    budget=400_000,
    dial=Dial("theta_drift", (0, 0.025, 0.05, 0.1, 0.2), lambda drift: {"theta_drift": drift}),
)
