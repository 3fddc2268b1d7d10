"""Scripts in some of the channel game's seats, inside the step's kernel."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from radarjam_envs.channels import rules, scripts
from radarjam_envs.channels.band import Band, Sim
from radarjam_envs.core.arrays import Array, Record, Records
from radarjam_envs.core.compiling.inlining import rule, unsigned
from radarjam_envs.core.game import ScriptRules, Scripts
from radarjam_envs.core.population import Population
from radarjam_envs.core.settings import InputError
from radarjam_envs.core.streams import scramble


class Place(Record):
    """Where a scripted player is in the machines' arrays."""

    seat: int
    first_script: int


class SeatedArrays(NamedTuple):
    """The machines, each player's place in them, and room for one observation's readings."""

    machines: scripts.Machines
    places: Records[Place]
    observation: Array


@rule
def _show_state(arrays: SeatedArrays, sim: Sim, i: int, player: int) -> None:
    state = arrays.machines.players[i][unsigned(arrays.places[unsigned(player)].seat)].state
    sim.script_states[i, unsigned(player)] = 1 + state


@rule
def _restart(arrays: SeatedArrays, sim: Sim, i: int, player: int) -> None:
    place = arrays.places[player]
    scripts.restart(arrays.machines, i, place.seat, place.first_script)
    _show_state(arrays, sim, i, player)


@rule
def _choose(arrays: SeatedArrays, sim: Sim, i: int, player: int, action: Array) -> None:
    action[0] = scripts.choose(arrays.machines, i, unsigned(arrays.places[unsigned(player)].seat))


@rule
def _watch(arrays: SeatedArrays, sim: Sim, i: int, player: int) -> None:
    rules.sense(sim, i, player, arrays.observation)
    busy = arrays.observation[sim.used.shape[1] :]
    scripts.learn(arrays.machines, i, arrays.places[player].seat, busy)


@rule
def _learn(arrays: SeatedArrays, sim: Sim, i: int, player: int) -> None:
    if scripts.watches(arrays.machines, i, unsigned(arrays.places[unsigned(player)].seat)):
        _watch(arrays, sim, i, player)
    _show_state(arrays, sim, i, player)


class SeatedScripts(Scripts):
    """Each episode draws each seat's script from that seat's population."""

    def __init__(self, band: Band, seats: Mapping[int, Population], size: int) -> None:
        self._band = band
        places = Place.zeros(band.settings.radars.count + band.settings.jammers.count)
        entries: list[scripts.Seated] = []
        for seat, (player, population) in enumerate(seats.items()):
            places[player].seat = seat
            places[player].first_script = len(entries)
            for member, script in enumerate(population.members):
                chance = population.cumulative_chances[member]
                try:
                    entries.append(scripts.Seated.of(script, band, self._role(player), chance))
                except InputError as error:
                    raise InputError(f"{population.title(member)}: {error}") from None
        machines = scripts.new_machines(band, entries, size, len(seats))
        observation = np.zeros(3 * band.settings.channels, np.float32)
        arrays = SeatedArrays(machines, places, observation)
        super().__init__(ScriptRules(_choose, _restart, _learn), arrays)
        self.players = list(seats)

    def _role(self, player: int) -> int:
        return int(player >= self._band.settings.radars.count)

    def seed(self, indices: Array, seeds: Array) -> None:
        own = scramble(~seeds)[:, None] + np.array(self.players, np.uint64)
        self.arrays.machines.players["stream"][indices] = scramble(own)

    def drawn(self, player: int) -> Array:
        place = self.arrays.places[player]
        return np.asarray(
            self.arrays.machines.players["script"][:, place.seat] - place.first_script
        )

    def next_move_chances(self, i: int, player: int) -> Array:
        """The distribution of a scripted player's coming move in episode `i`."""
        count = len(self._band.moves[self._role(player)])
        seat = self.arrays.places[player].seat
        return scripts.next_move_chances(self.arrays.machines, i, seat, count)
