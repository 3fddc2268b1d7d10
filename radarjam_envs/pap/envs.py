"""`Probe-v0`, `Respond-v0` and `pap-v0`: the principal-agent game behind each interface."""

from radarjam_envs.core.registering import forms, views
from radarjam_envs.pap.game import PapGame

ProbeEnv, ProbeVectorEnv = views(__name__, "Probe", PapGame, "radar")
ProbeFlatEnv, ProbeFlatVectorEnv = views(__name__, "ProbeFlat", PapGame, "radar", flat=True)
RespondEnv, RespondVectorEnv = views(__name__, "Respond", PapGame, "jammer")
PapAECEnv, PapParallelEnv = forms(__name__, "Pap", PapGame)
