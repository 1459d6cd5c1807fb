"""What an attempt can come to, and which of two attempts is the better."""

from dataclasses import dataclass

SOLVED, UNTOUCHED, WRONG, SLOW = "solved", "not solved yet", "not right yet", "correct, but slow"
INCONCLUSIVE, ANSWERED = "correct; speed inconclusive", "answer saved"
_WORST_FIRST = (UNTOUCHED, WRONG, SLOW, INCONCLUSIVE, ANSWERED, SOLVED)


@dataclass(frozen=True)
class Mark:
    """A judgement, and the attempt as text for the hand-in."""

    status: str
    message: str
    attempt: str = ""


def rank(status: str | None) -> int:
    """Higher is better."""
    return _WORST_FIRST.index(status) if status in _WORST_FIRST else -1
