"""`radarjam list`."""

import radarjam_envs
from radarjam_agents.registry import AGENTS
from radarjam_bench.output import Table
from radarjam_bench.scoring.tasks import GROUPS
from radarjam_envs.adaptive.scenario import built_in_scenarios, load_scenario


def catalogue() -> list[Table]:
    """The environments, agents, tasks and scenarios."""
    envs = [(name, "gymnasium.make, make_vec") for name in radarjam_envs.GYMNASIUM_IDS]
    envs += [(name, "pettingzoo.make") for name in radarjam_envs.PETTINGZOO_IDS]
    agents = [
        (name, entry.plays, entry.summary, entry.knows or "Nothing: it is general")
        for name, entry in AGENTS.items()
    ]
    tasks = [
        (task.name, group, task.version, task.tests, f"{task.budget:,}")
        for group, members in GROUPS.items()
        for task in members
    ]
    scenarios = [(name, len(load_scenario(name).radar.modes)) for name in built_in_scenarios()]
    return [
        Table("Environments", ("id", "made by"), envs),
        Table("Agents", ("name", "plays", "what it is", "knows in advance"), agents),
        Table("Tasks", ("name", "group", "version", "tests", "steps"), tasks),
        Table("Scenarios", ("name", "radar modes"), scenarios),
    ]
