"""One step of the channel game. Every interface calls these rules."""

from typing import Any

import numpy as np

from radarjam_envs.channels.band import TRACE_LENGTH, Entry, Info, Sim
from radarjam_envs.core.arrays import Array
from radarjam_envs.core.compiling.inlining import rare_rule, rule, unsigned
from radarjam_envs.core.game import JAMMER, RADAR, Role
from radarjam_envs.core.streams import uniform

ROUNDING = 1e-12
"""A sum of powers within this share of the threshold has reached it: thirds add up to 1."""

_BACKGROUND_POWERS = np.array([0.0, np.inf])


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
    constants = sim.constants[0]
    state = sim.states[i]
    state.step = 0
    state.progress = 0.0
    sim.last_moves[i] = 0
    for channel in sim.channels[i]:
        if constants.draws_chances:
            low, high = constants.busy_range
            channel.chances[:] = low + (high - low) * uniform(state)
        if constants.has_background:
            channel.background = uniform(state) < stationary(channel.chances[0], channel.chances[1])
    info.gain = 0.0
    info.spoiled = 0.0


@rule
def _draw(sim: Sim, i: int) -> None:
    """The step's background and wrong readings. No action changes them."""
    constants = sim.constants[0]
    state = sim.states[i]
    if constants.has_background:
        for channel in sim.channels[i]:
            channel.background = uniform(state) < channel.chances[unsigned(channel.background)]
    if constants.any_flips:
        for player, flips in enumerate(sim.flips[i]):
            chance = sim.sides[role_at(sim, player)].flip
            for place in range(len(flips) if chance > 0.0 else 0):
                flips[place] = uniform(state) < chance


@rule
def _clear(sim: Sim, i: int) -> None:
    """Start the channels' powers and users from the background alone."""
    sim.powers[i] = 0.0
    sim.users[i] = 0.0
    if sim.constants[0].has_background:
        for place in range(unsigned(len(sim.values))):
            background = sim.channels[i][place].background
            sim.users[i, RADAR, place] = 2 * background
            sim.powers[i, place] = _BACKGROUND_POWERS[unsigned(background)]


@rule
def _transmit(sim: Sim, i: int, player: int, action: int) -> float:
    """Put a player's power on the channels, and return what that move costs it."""
    role = role_at(sim, player)
    side = sim.sides[role]
    number = side.first_move + action
    move = sim.moves[unsigned(number)]
    before = sim.last_moves[i, player]
    sim.last_moves[i, player] = number
    for place in range(unsigned(move.first), unsigned(move.last)):
        channel = unsigned(sim.entries[place].channel)
        sim.powers[i, channel] += sim.entries[place].power
        sim.users[i, RADAR, channel] += np.float32(1.0)
        sim.users[i, JAMMER, channel] += np.float32(role == RADAR)
    switched = (number != before) & (before != 0)
    return float(move.energy_cost + side.switch_cost * switched)


@rule
def _is_spoiled(sim: Sim, i: int, entry: Entry) -> bool:
    """Whether a radar is spoiled on one channel of the move that it has just made."""
    others = sim.powers[i, unsigned(entry.channel)] - entry.power
    return bool(overwhelms(others, entry.power, sim.constants[0].spoil_ratio))


@rule
def _receive(sim: Sim, i: int, radar: int) -> tuple[float, int]:
    """The value of a radar's clear channels, and the number of its spoiled ones."""
    move = sim.moves[unsigned(sim.last_moves[i, radar])]
    gain = 0.0
    spoilings = 0
    for place in range(unsigned(move.first), unsigned(move.last)):
        spoiled = _is_spoiled(sim, i, sim.entries[place])
        gain += sim.values[unsigned(sim.entries[place].channel)] * (not spoiled)
        spoilings += spoiled
    return gain, spoilings


@rule
def _share_out(sim: Sim, role: Role, rewards: Array) -> None:
    side = sim.sides[role]
    if side.team:
        own = rewards[side.first_player : side.first_player + side.count]
        total = 0.0
        for reward in own:
            total += reward
        own[:] = total / len(own)


@rule
def resolve(sim: Sim, i: int, actions: Array, rewards: Array, info: Info) -> bool:
    """Play everyone's move against the background as it stands, and pay them."""
    constants = sim.constants[0]
    state = sim.states[i]
    state.step += 1
    state.progress = state.step / constants.steps
    _clear(sim, i)
    for player in range(unsigned(len(rewards))):
        rewards[player] = -_transmit(sim, i, player, actions[player, 0])

    info.gain = 0.0
    info.spoiled = 0.0
    for radar in range(unsigned(constants.radars)):
        gain, spoilings = _receive(sim, i, radar)
        rewards[radar] += gain - constants.collision_cost * spoilings
        info.gain += gain
        info.spoiled += spoilings
    if constants.radars > 1:  # Dividing by 1 would take a twentieth of the step.
        info.gain /= constants.radars
        info.spoiled /= constants.radars
    for jammer in range(unsigned(constants.radars), unsigned(len(rewards))):
        rewards[jammer] -= info.gain
    _share_out(sim, RADAR, rewards)
    _share_out(sim, JAMMER, rewards)
    return state.step >= constants.steps


@rare_rule
def _trace(sim: Sim, i: int) -> None:
    row = sim.traces[i, (sim.states[i].step - 1) % TRACE_LENGTH]
    moves = sim.last_moves[i]
    for player, move in enumerate(moves):
        row[player] = move
    for place, channel in enumerate(sim.channels[i]):
        row[len(moves) + place] = channel.background
    spoiled = row[len(moves) + len(sim.values) :]
    spoiled[:] = 0
    for move in moves[: sim.constants[0].radars]:
        for entry in sim.entries[sim.moves[move].first : sim.moves[move].last]:
            spoiled[entry.channel] += _is_spoiled(sim, i, entry)


@rule
def play(sim: Sim, i: int, actions: Array, rewards: Array, info: Info) -> bool:
    """One step, in which everyone moves at once."""
    _draw(sim, i)
    ended = resolve(sim, i, actions, rewards, info)
    if len(sim.traces):
        _trace(sim, i)
    return ended


@rule
def sense(sim: Sim, i: int, player: int, observation: Array) -> None:
    """Write the channels that a player used, found busy and found free.

    Each has a loop of its own, since the compiler vectorises those and not a joint one.
    """
    role = role_at(sim, player)
    side = sim.sides[role]
    used = sim.used[unsigned(sim.last_moves[i, unsigned(player)])]
    users = sim.users[i, role]
    count = unsigned(len(used))
    senses_all = np.float32(side.senses_all and sim.states[i].step > 0)
    hears_itself = np.float32(role == RADAR)
    for place in range(count):
        observation[place] = used[place]
    for place in range(count):
        busy = users[place] > hears_itself * used[place]
        observation[count + place] = max(senses_all, used[place]) * np.float32(busy)
    for place in range(count):
        free = users[place] <= hears_itself * used[place]
        observation[count + count + place] = max(senses_all, used[place]) * np.float32(free)
    if side.flip > 0.0:
        for place in range(count):
            if sim.flips[i, player, place]:
                busy = observation[count + place]
                free = observation[count + count + place]
                observation[count + place] = free
                observation[count + count + place] = busy


@rule
def observe(sim: Sim, i: int, player: int, observation: Array) -> None:
    """What a player sensed, the time, and its number."""
    sense(sim, i, player, observation)
    side = sim.sides[role_at(sim, player)]
    readings = 3 * len(sim.values)
    observation[unsigned(readings)] = sim.states[i].progress
    if len(observation) > readings + 1 + side.identity:  # A lone number needs no zeros.
        for place in range(unsigned(readings + 1), unsigned(len(observation))):
            observation[place] = 0.0
    if side.identity:
        observation[unsigned(readings + 1 + player - side.first_player)] = 1.0


@rule
def whole_state(sim: Sim, i: int, row: Array) -> None:
    """Write the hidden state, as `ChannelGame._size_state` lays it out."""
    channels = sim.channels[i]
    moves = sim.last_moves[i]
    count = len(channels)
    for place, channel in enumerate(channels):
        row[place] = channel.background
        row[count + place] = channel.chances[channel.background]
    row[2 * count] = sim.states[i].progress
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
