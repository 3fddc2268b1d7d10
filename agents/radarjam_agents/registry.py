"""The built-in agents by name. Each module is imported only when its agent is asked for."""

import pkgutil
from os import PathLike
from typing import Any, NamedTuple

from radarjam_agents.base import BuiltinAgent
from radarjam_agents.checkpoint import Checkpoint, describe_env
from radarjam_envs.core.settings import InputError, look_up


class Entry(NamedTuple):
    """Where an agent lives, and what `radarjam list` says of it."""

    target: str
    plays: str
    summary: str


AGENTS = {
    "random": Entry("uniform:Random", "any", "Uniform over the action space"),
    "oracle": Entry("jammers.oracle:Oracle", "pulses", "Reads the radar's hidden state"),
    "follower": Entry("jammers.follower:Follower", "pulses", "Aims at the last pulse"),
    "dql": Entry("jammers.dql:DQL", "pulses", "Mode, frequency and time tables"),
    "dql-paper": Entry("jammers.dql:PaperDQL", "pulses", "dql with the printed settings"),
    "q-learning": Entry("jammers.q_learning:QLearning", "pulses", "One table of joint actions"),
    "q-learning-paper": Entry(
        "jammers.q_learning:PaperQLearning", "pulses", "q-learning with the printed settings"
    ),
    "chaos-ga": Entry("jammers.chaos_ga:ChaosGA", "pulses", "A chaotic genetic algorithm"),
    "counterfactual": Entry(
        "jammers.counterfactual:Counterfactual", "pulses", "Scores every action on every pulse"
    ),
}


def agent_class(name: str) -> type[BuiltinAgent]:
    """The class of a built-in agent."""
    found: type[BuiltinAgent] = pkgutil.resolve_name(
        f"radarjam_agents.{look_up('agent', name, AGENTS).target}"
    )
    return found


def make(name: str, env: Any, seed: int = 0, **settings: Any) -> Any:
    """Build the built-in agent `name` for `env`."""
    return agent_class(name)(env, seed, **settings)


def load(path: str | PathLike[str], env: Any) -> Any:
    """Restore a saved agent, to play `env`."""
    try:
        checkpoint, arrays = Checkpoint.read(path)
        for aspect, found in describe_env(env).items():
            if checkpoint.env.get(aspect) != found:
                raise InputError(f"it was saved for an environment with another {aspect}")
        agent = make(checkpoint.agent, env, checkpoint.seed, **checkpoint.settings)
        agent.restore(arrays)
    except (KeyError, ValueError) as error:
        raise InputError(f"cannot load {path}: {error}") from error
    return agent
