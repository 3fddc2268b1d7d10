"""One step of the channel game. Every interface calls these rules."""

from typing import Any

import numpy as np

from radarjam_envs.channels.band import TRACE_LENGTH, Info, Sim
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiling.inlining import rare_rule, rule, unsigned
from radarjam_envs.core.game import JAMMER, RADAR, Role
from radarjam_envs.core.streams import uniform

ROUNDING = 1e-12
"""A sum of powers within this share of the threshold has reached it: thirds add up to 1."""


@rule
def role_at(sim: Sim, player: int) -> Role:
    """The side of a player."""
    return RADAR if player < sim.constants[0].radars else JAMMER


@rule
def stationary(if_free: Any, if_busy: Any) -> Any:
    """A two-state chain's long-run chance of being busy, from its chances for the next step."""
    return if_free / (if_free + 1.0 - if_busy)


@rule
def overwhelms(others: Any, own: Any, spoil_ratio: float) -> Any:
    """Whether the other players' power on a channel spoils a radar's own. Arrays will do."""
    return others + ROUNDING * (others + own) >= spoil_ratio * own


@rule
def restart(sim: Sim, i: int, info: Info) -> None:
    """Begin episode `i`, with each channel's background drawn from its long-run law."""
    constants, state = sim.constants[0], sim.states[i]
    state.step = 0
    sim.last_moves[i] = 0
    for channel in sim.channels[i]:
        if constants.draws_chances:
            low, high = constants.busy_range
            channel.chances[:] = low + (high - low) * uniform(state)
        if constants.has_background:
            channel.background = uniform(state) < stationary(channel.chances[0], channel.chances[1])
    info.gain, info.spoiled = 0.0, 0.0


@rule
def _draw(sim: Sim, i: int) -> None:
    """The step's background and wrong readings. No action changes them."""
    constants, state = sim.constants[0], sim.states[i]
    if constants.has_background:
        for channel in sim.channels[i]:
            channel.background = uniform(state) < channel.chances[unsigned(channel.background)]
    if constants.any_flips:
        for player, flips in enumerate(sim.flips[i]):
            chance = sim.sides[role_at(sim, player)].flip
            for place in range(len(flips) if chance > 0.0 else 0):
                flips[place] = uniform(state) < chance


@rule
def _transmit(sim: Sim, i: int, role: Role, actions: Array, rewards: Array) -> None:
    """Put a side's power on the channels, and start each reward at minus its player's costs."""
    side, channels = sim.sides[role], sim.channels[i]
    for player in range(unsigned(side.first_player), unsigned(side.first_player + side.count)):
        number, before = side.first_move + actions[player, 0], sim.last_moves[i, player]
        move = sim.moves[unsigned(number)]
        sim.last_moves[i, player] = number
        switched = (number != before) & (before != 0)
        rewards[player] = -move.energy_cost - side.switch_cost * switched
        for place in range(unsigned(move.first), unsigned(move.last)):
            entry = sim.entries[place]
            channel = channels[unsigned(entry.channel)]
            channel.power += entry.power
            channel.users[RADAR] += np.float32(1.0)
            channel.users[JAMMER] += np.float32(role == RADAR)


@rule
def _share_out(sim: Sim, role: Role, rewards: Array) -> None:
    side = sim.sides[role]
    if side.team:
        own, total = rewards[side.first_player : side.first_player + side.count], 0.0
        for reward in own:
            total += reward
        own[:] = total / len(own)


@rule
def resolve(sim: Sim, i: int, actions: Array, rewards: Array, info: Info) -> bool:
    """Play everyone's move against the background as it stands, and pay them."""
    constants, state, channels = sim.constants[0], sim.states[i], sim.channels[i]
    for channel in channels:
        channel.power, channel.spoiled = 0.0, 0
        channel.users[RADAR], channel.users[JAMMER] = 2 * channel.background, 0.0
    _transmit(sim, i, RADAR, actions, rewards)
    _transmit(sim, i, JAMMER, actions, rewards)

    total_gain, total_spoiled = 0.0, 0
    for radar in range(unsigned(constants.radars)):
        move, gain, spoilings = sim.moves[unsigned(sim.last_moves[i, radar])], 0.0, 0
        for place in range(unsigned(move.first), unsigned(move.last)):
            entry = sim.entries[place]
            channel = channels[unsigned(entry.channel)]
            others = channel.power - entry.power
            spoiled = (channel.background > 0) | overwhelms(
                others, entry.power, constants.spoil_ratio
            )
            gain += channel.value * (not spoiled)
            spoilings += spoiled
            channel.spoiled += spoiled
        rewards[radar] += gain - constants.collision_cost * spoilings
        total_gain += gain
        total_spoiled += spoilings
    info.gain, info.spoiled = total_gain / constants.radars, total_spoiled / constants.radars
    for jammer in range(unsigned(constants.radars), unsigned(len(rewards))):
        rewards[jammer] -= info.gain
    _share_out(sim, RADAR, rewards)
    _share_out(sim, JAMMER, rewards)
    state.step += 1
    return state.step >= constants.steps


@rare_rule
def _trace(sim: Sim, i: int) -> None:
    row, moves = sim.traces[i, (sim.states[i].step - 1) % TRACE_LENGTH], sim.last_moves[i]
    for player, move in enumerate(moves):
        row[player] = move
    for place, channel in enumerate(sim.channels[i]):
        row[len(moves) + place] = channel.background
        row[len(moves) + sim.used.shape[1] + place] = channel.spoiled


@rule
def play(sim: Sim, i: int, actions: Array, rewards: Array, info: Info) -> bool:
    """One step, in which everyone moves at once."""
    _draw(sim, i)
    ended = resolve(sim, i, actions, rewards, info)
    if len(sim.traces):
        _trace(sim, i)
    return ended


@rule
def observe(sim: Sim, i: int, player: int, observation: Array) -> None:
    """The channels that a player used, found busy and found free; the time; and its number."""
    role, state, channels = role_at(sim, player), sim.states[i], sim.channels[i]
    side, used = sim.sides[role], sim.used[unsigned(sim.last_moves[i, unsigned(player)])]
    count = unsigned(len(used))
    senses_all, itself = np.float32(side.senses_all and state.step > 0), np.float32(role == RADAR)
    for place in range(count):
        sensed = max(senses_all, used[place])
        busy = sensed * np.float32(channels[place].users[role] > itself * used[place])
        observation[place] = used[place]
        observation[count + place] = busy
        observation[count + count + place] = sensed - busy
    if side.flip > 0.0:
        for place in range(count):
            if sim.flips[i, player, place]:
                busy, free = observation[count + place], observation[count + count + place]
                observation[count + place], observation[count + count + place] = free, busy
    rest = observation[3 * len(used) :]
    rest[0] = state.step / sim.constants[0].steps
    number = player - side.first_player + 1 if side.identity else 0
    for place in range(1, len(rest)):
        rest[unsigned(place)] = np.float32(place == number)


@rule
def whole_state(sim: Sim, i: int, row: Array) -> None:
    """See `ChannelGame.state_space`."""
    channels, moves = sim.channels[i], sim.last_moves[i]
    count = len(channels)
    for place, channel in enumerate(channels):
        row[place] = channel.background
        row[count + place] = channel.chances[channel.background]
    row[2 * count] = sim.states[i].step / sim.constants[0].steps
    for player, move in enumerate(moves):
        for place in range(count):
            row[(2 + player) * count + 1 + place] = sim.used[move, place]
    machines = row[(2 + len(moves)) * count + 1 :]
    for number in sim.script_states[i]:
        if number > 0:
            machines[number - 1] = 1.0


@rule
def info_values(info: Info) -> tuple[float, float]:
    """An `Info` as plain numbers."""
    return info.gain, info.spoiled
