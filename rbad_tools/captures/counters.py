"""Frame counters to ticks of the frame period. Packets have no checksum, so a counter can be wrong."""

import numpy as np

from berthdata.arrays import Array, compiled

#: In place of a tick, for a packet whose counter fits neither those before nor those after it.
OUT_OF_ORDER = -1
STATE = np.dtype([(name, np.int64) for name in ("packets", "counter", "subframe", "tick", "restarts", "first_restart")])

_WRAP = 1 << 32
# 14 hours at 20 Hz. A counter that leaps further has been reset.
_LONGEST_GAP = 1 << 20


@compiled
def count_ticks(counters: Array, subframes: Array, states: Array, restart_gap: int, is_last: bool) -> Array:
    """Ticks for as many packets as can be judged so far; `states[0]` carries on from call to call.

    A counter that follows the last one is taken at once. Any other waits for the next packets to bear it out.
    After a restart, ticks go on `restart_gap` later, since nothing tells how long the radar was silent.
    """
    state, ticks = states[0], np.full(len(counters), OUT_OF_ORDER)
    for index, counter in enumerate(counters):
        step = (counter - state.counter) % _WRAP
        is_next = state.packets > 0 and (step == 1 or (step == 0 and subframes[index] > state.subframe))
        if not is_next:
            following = counters[index + 1 : index + 3]
            if len(following) < 2 and not is_last:
                return ticks[:index]
            is_borne_out = ((following - counter) % _WRAP <= _LONGEST_GAP).any()
            if not state.packets:
                if len(following) == 2 and not is_borne_out:
                    continue
                step = 0
            elif step == 0:
                continue
            else:
                resumed = (following - state.counter) % _WRAP
                resumed = resumed[(resumed > 0) & (resumed <= _LONGEST_GAP)]
                if len(resumed) and resumed.max() <= step:
                    continue
                if step > _LONGEST_GAP:
                    if not is_borne_out:
                        continue
                    step, state.restarts = restart_gap, state.restarts + 1
                    state.first_restart = state.first_restart or state.tick + step
        state.packets, state.counter, state.subframe = state.packets + 1, counter, subframes[index]
        ticks[index] = state.tick = state.tick + step
    return ticks
