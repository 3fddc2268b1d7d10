"""How a bot plays. It steps its machine as a radar does, and forecasts as an expert does."""

from typing import Any

import numpy as np

from radarjam_envs.adaptive.experts import fold, is_known, teach
from radarjam_envs.adaptive.model.radar import draw_index
from radarjam_envs.adaptive.model.tables import Draw
from radarjam_envs.adaptive.observation import NONE, Seen
from radarjam_envs.core.arrays import Array, Records
from radarjam_envs.core.compiling.inlining import rule, unsigned, wide
from radarjam_envs.core.streams import Stream, below, uniform
from radarjam_envs.duel.bots.catalogue import COUNTER, FORECAST, MIX
from radarjam_envs.duel.bots.state import DECK_SIZE, MOVE_BITS, OUTGUESS, SLOTS, Bots, StateRow
from radarjam_envs.duel.rules import Move

_TIE = np.float32(1e-4)
_BITS = np.uint64(MOVE_BITS)
_THREE_MOVES = np.uint64(3 * MOVE_BITS)
_LAST_THREE = np.uint64((1 << 3 * MOVE_BITS) - 1)
_SLOT_MASK = np.uint64(SLOTS - 1)


@rule
def _draw(bots: Any, player: Stream, draw: Draw) -> int:
    return wide(draw_index(bots, player, draw))


@rule
def restart(bots: Bots, i: int) -> None:
    """Draw episode `i`'s bot from the population, and deal its moves."""
    player = bots.players[i]
    number = 0
    share = uniform(player)
    while bots.rows[number].cumulative_chance <= share:
        number += 1
    player.bot = number
    player.state = bots.rows[number].first_state
    player.won = 0
    player.deal = below(player, DECK_SIZE)
    for axis in range(2):
        player.histories[axis] = 0
        player.moves[axis] = 0
        for slot in range(SLOTS if bots.rows[number].forecasts else 0):
            bots.means[slot, i, axis] = 0.0
            bots.contexts[slot, i, axis].visits = 0


@rule
def _context_tag(bots: Bots, i: int, axis: int, mode: int, held: int) -> Any:
    player = bots.players[i]
    situation: Any = unsigned(mode * bots.situations.shape[1] + held) << (_THREE_MOVES + _BITS)
    return fold(player.histories[axis] & bots.rows[player.bot].history_mask, situation)


@rule
def _forecast_move(bots: Bots, i: int, axis: int, mode: int, held: int) -> int:
    """The best choice in the present context. Among equals, the next above its last move."""
    player = bots.players[i]
    tag = _context_tag(bots, i, axis, mode, held)
    means = bots.means[tag & _SLOT_MASK, i, axis]
    top = np.float32(-1.0)
    if not is_known(bots.contexts[tag & _SLOT_MASK, i, axis], tag):
        return NONE
    for choice in range(len(means)):
        top = max(top, means[unsigned(choice)])
    count = len(means)
    last = player.moves[axis]
    nearest = 3 * len(means)
    for choice in range(count):
        worse = means[unsigned(choice)] < top - _TIE
        nearest = min(nearest, choice + count * (choice <= last) + 2 * count * worse)
    best = nearest - count * (nearest >= count)
    if top < 0.0:  # It heard a value that the rival does not have in this situation.
        return NONE
    if bots.rows[player.bot].goal == OUTGUESS:
        return wide(bots.replies[mode, held, axis, best])
    return wide(best)


@rule
def _intended(bots: Bots, i: int, state: StateRow, axis: int, mode: int, held: int) -> int:
    """What a state plays on one axis, noise aside. `NONE` leaves it to the mix."""
    if state.plays == MIX:
        return NONE
    if state.plays == FORECAST:
        return _forecast_move(bots, i, axis, mode, held)
    place = unsigned(bots.players[i].deal + state.number) % unsigned(DECK_SIZE)
    deck = bots.situations[unsigned(mode)][unsigned(held)].deck
    return wide(deck[place, unsigned(int(state.plays == COUNTER)), axis])


@rule
def choose(bots: Bots, i: int, mode: int, held: int) -> Move:
    """The bot's move, given the radar's mode and the held jamming mode."""
    player = bots.players[i]
    situations = bots.situations[unsigned(mode)]
    bot = bots.rows[player.bot]
    if held == NONE:
        held = _draw(bots, player, situations[0].jamming_modes[bot.even])
    player.state = _draw(bots, player, bots.states[player.state].next[player.won])
    state = bots.states[player.state]
    mixes = situations[unsigned(held)].mixes[bot.even]
    carrier = NONE
    time = NONE
    if state.plays != MIX and uniform(player) >= bot.noise:
        carrier = _intended(bots, i, state, 0, mode, held)
        time = _intended(bots, i, state, 1, mode, held)
    carrier = _draw(bots, player, mixes[0]) if carrier == NONE else carrier
    time = _draw(bots, player, mixes[1]) if time == NONE else time
    player.moves[0] = carrier
    player.moves[1] = time
    player.radar_mode = mode
    player.jamming_mode = held
    return Move(wide(held), wide(carrier), wide(time))


@rule
def _learn_axis(bots: Bots, i: int, axis: int, value: float) -> None:
    player = bots.players[i]
    theirs = 0
    bot = bots.rows[player.bot]
    mode = wide(player.radar_mode)
    held = wide(player.jamming_mode)
    for midpoint in bots.midpoints[axis]:
        theirs += int(value > midpoint)
    own = wide(player.moves[axis])
    watched, other = (own, theirs) if bot.goal == OUTGUESS else (theirs, own)
    tag = _context_tag(bots, i, axis, mode, held)
    slot = tag & _SLOT_MASK
    scores = bots.scores[unsigned(mode), unsigned(held), axis, bot.goal, unsigned(watched)]
    teach(bots.contexts[slot, i, axis], tag, bots.means[slot, i, axis], scores, bot.least_step)
    recent = ((player.histories[axis] << _BITS) | unsigned(watched + 1)) & _LAST_THREE
    player.histories[axis] = recent | (unsigned(other + 1) << _THREE_MOVES)


@rule
def learn(bots: Bots, i: int, seen: Seen, carrier_mhz: float, time_us: float) -> None:
    """Take in the last pulse. The two values are the rival's, as this side observed them."""
    player = bots.players[i]
    bot = bots.rows[player.bot]
    if bot.watches:
        player.won = (seen.frequency_overlap * seen.time_overlap > 0.0) != bot.is_radar
        if bot.forecasts and not seen.missed:
            _learn_axis(bots, i, 0, carrier_mhz)
            _learn_axis(bots, i, 1, time_us)


@rule
def _outcome(bots: Bots, draw: Draw, place: int) -> tuple[int, float]:
    if not draw.count:
        return wide(draw.first), 1.0
    outcome = bots.outcomes[wide(draw.first) + place]
    return int(outcome.value), outcome.chance


@rule
def _add_chances(
    bots: Bots, mixes: Records[Draw], carrier: int, time: int, weight: float, chances: Array
) -> None:
    """Add the distribution of a move that leaves any `NONE` to the mixes."""
    for c in range(max(1, wide(mixes[0].count)) if carrier == NONE else 1):
        row, row_chance = _outcome(bots, mixes[0], c) if carrier == NONE else (carrier, 1.0)
        for t in range(max(1, wide(mixes[1].count)) if time == NONE else 1):
            column, chance = _outcome(bots, mixes[1], t) if time == NONE else (time, 1.0)
            chances[row, column] += weight * row_chance * chance


@rule
def add_next_move(bots: Bots, i: int, mode: int, held: int, chances: Array) -> None:
    """Add the distribution that `choose` would draw from to `chances[mode, carrier, time]`."""
    player = bots.players[i]
    bot = bots.rows[player.bot]
    successors = bots.states[player.state].next[player.won]
    opening = bots.situations[mode][0].jamming_modes[bot.even]
    for j in range(max(1, wide(opening.count)) if held == NONE else 1):
        chosen, mode_chance = _outcome(bots, opening, j) if held == NONE else (held, 1.0)
        mixes = bots.situations[mode][chosen].mixes[bot.even]
        _add_chances(bots, mixes, NONE, NONE, mode_chance * bot.noise, chances[chosen])
        for s in range(max(1, wide(successors.count))):
            number, chance = _outcome(bots, successors, s)
            carrier = _intended(bots, i, bots.states[number], 0, mode, chosen)
            time = _intended(bots, i, bots.states[number], 1, mode, chosen)
            weight = mode_chance * (1.0 - bot.noise) * chance
            _add_chances(bots, mixes, carrier, time, weight, chances[chosen])
