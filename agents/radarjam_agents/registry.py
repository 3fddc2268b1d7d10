"""The built-in agents by name. Each module is imported only when its agent is asked for."""

import pkgutil
from functools import partial
from os import PathLike
from typing import Any, NamedTuple

from radarjam_agents.base import BuiltinAgent
from radarjam_agents.checkpoint import Checkpoint, describe_env
from radarjam_envs.core.guests import Factory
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
    "informed": Entry("pap.radars:Informed", "probe", "Protocol 1: knows θ"),
    "fixed-guess": Entry("pap.radars:FixedGuess", "probe", "Never revises its first estimate"),
    "max-margin": Entry("pap.max_margin:MaxMargin", "probe", "Protocol 2, with dither"),
    "first-order": Entry("pap.first_order:FirstOrder", "probe", "Inverts the best response"),
    "best-response": Entry("pap.jammers:BestResponse", "respond", "Maximises its utility"),
    "noisy-response": Entry("pap.jammers:NoisyResponse", "respond", "The same, plus noise"),
    "shading": Entry("pap.jammers:Shading", "respond", "Answers so as to mislead the radar"),
    "scripted": Entry("duel.fixed:Scripted", "duel", "The scenario's patterns, or follower"),
    "uniform": Entry("duel.fixed:Uniform", "duel", "Uniform over its mode's own choices"),
    "equilibrium": Entry("duel.fixed:Equilibrium", "duel", "Solves each one-pulse game"),
    "exp3": Entry("duel.exp3:Exp3", "duel", "An adversarial bandit"),
    "regret-matching": Entry("duel.regret_matching:RegretMatching", "duel", "No-regret learning"),
    "ppo": Entry("sb3.agents:PPO", "any", "Stable-Baselines3"),
    "a2c": Entry("sb3.agents:A2C", "any", "Stable-Baselines3"),
    "dqn": Entry("sb3.agents:DQN", "Discrete actions", "Stable-Baselines3"),
    "sac": Entry("sb3.agents:SAC", "Box actions", "Stable-Baselines3"),
    "recurrent-ppo": Entry("sb3.agents:RecurrentPPO", "any", "SB3-Contrib"),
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


def factory(name: str, **settings: Any) -> Factory:
    """A built-in agent as a factory `(env, seed)`, for an `inner=` or an `opponent=`."""
    return partial(agent_class(name), **settings)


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
