"""Finds the rewrite at fault, by replaying a conversion to ever closer steps."""

from __future__ import annotations

from collections.abc import Callable


def faulty_step(steps: int, fails_after: Callable[[int], bool]) -> int | None:
    """The index of a step that turns a right model into a wrong one, given that it is wrong after all `steps`.

    None if it is wrong before the first.
    """
    if steps == 0 or fails_after(0):
        return None
    right, wrong = 0, steps
    while wrong - right > 1:
        middle = (right + wrong) // 2
        if fails_after(middle):
            wrong = middle
        else:
            right = middle
    return right
