"""Decides which wall-clock time expiry may trust. It is a pure state machine over clock readings.

A forward jump is ignored for JUMP_DELAY_SECONDS of running time, so that it can be corrected.
A restart after downtime looks the same as a jump, and is treated as one.
"""

import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

JUMP_TOLERANCE_SECONDS = 3600.0
JUMP_DELAY_SECONDS = 3600.0
EARLIEST_VALID_TIME = 1_767_225_600.0
"""2026-01-01, before the first release. A clock that reads earlier is behind."""


class ClockReading(NamedTuple):
    """The journal stores the fields of this tuple, and of PendingJump, by position."""

    wall_time: float
    """Unix seconds."""
    uptime: float
    """Seconds since boot, including suspension. Setting the clock does not change it."""
    boot_id: str


class PendingJump(NamedTuple):
    size_seconds: float
    remaining_seconds: float


@dataclass(frozen=True)
class ClockState:
    reading: ClockReading
    high_water_time: float
    """The latest `trusted_time` so far. A clock that reads earlier is behind."""
    trusted_seq: int
    """Later checkpoints were written in this boot, or by a clock that was behind."""
    pending_jumps: tuple[PendingJump, ...] = ()

    @property
    def pending_seconds(self) -> float:
        return sum(jump.size_seconds for jump in self.pending_jumps)

    @property
    def trusted_time(self) -> float:
        return self.reading.wall_time - self.pending_seconds

    @property
    def lag_seconds(self) -> float:
        return self.high_water_time - self.reading.wall_time

    @property
    def is_behind(self) -> bool:
        return self.lag_seconds > JUMP_TOLERANCE_SECONDS


class ClockUpdate(NamedTuple):
    state: ClockState
    jump_seconds: float
    """Negative for a backward jump, and 0 within the tolerance."""
    invalid_after_seq: int | None
    """If the jump corrected a clock that was behind, the checkpoints after this seq are invalid."""


def read_clock() -> ClockReading:
    boot_id = Path("/proc/sys/kernel/random/boot_id").read_text("ascii").strip()
    return ClockReading(time.time(), time.clock_gettime(time.CLOCK_BOOTTIME), boot_id)


def advance_clock(
    state: ClockState,
    reading: ClockReading,
    running_seconds: float,
    newest_seq: int,
    checkpoint_seq: int,
) -> ClockUpdate:
    """`running_seconds` is the monotonic time since `state.reading`, or 0 after a restart.

    `newest_seq` is the journal's newest event, and `checkpoint_seq` its newest checkpoint.
    """
    previous_reading = state.reading
    elapsed_seconds = reading.wall_time - previous_reading.wall_time
    jump_seconds = elapsed_seconds - running_seconds
    if abs(jump_seconds) <= JUMP_TOLERANCE_SECONDS:
        jump_seconds = 0.0
    is_same_boot = reading.boot_id == previous_reading.boot_id
    step_seconds = (
        elapsed_seconds - (reading.uptime - previous_reading.uptime) if is_same_boot else 0.0
    )
    is_correction = jump_seconds > 0 and (
        step_seconds > JUMP_TOLERANCE_SECONDS
        or (state.is_behind and jump_seconds > state.lag_seconds / 2)
    )

    pending_jumps = [
        PendingJump(jump.size_seconds, jump.remaining_seconds - running_seconds)
        for jump in state.pending_jumps
        if jump.remaining_seconds > running_seconds
    ]
    if jump_seconds > 0:
        pending_jumps.append(PendingJump(jump_seconds, JUMP_DELAY_SECONDS))
    elif jump_seconds < 0 and reading.wall_time < state.high_water_time + JUMP_TOLERANCE_SECONDS:
        pending_jumps = []  # the clock is back at a time that was trusted

    new_state = replace(state, reading=reading, pending_jumps=tuple(pending_jumps))
    new_state = replace(
        new_state, high_water_time=max(new_state.high_water_time, new_state.trusted_time)
    )
    if is_correction and not new_state.is_behind:
        new_state = replace(new_state, trusted_seq=newest_seq)
    elif not state.is_behind and (new_state.is_behind or not is_same_boot):
        new_state = replace(new_state, trusted_seq=checkpoint_seq)
    return ClockUpdate(new_state, jump_seconds, state.trusted_seq if is_correction else None)
