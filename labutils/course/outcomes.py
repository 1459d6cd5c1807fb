"""What a finding can come to."""

from labutils.errors import MissingRowError
from labutils.store.tables import as_not_recorded

SHOWS, ABSENT, INCONCLUSIVE, NOT_TESTABLE = "shows", "absent", "inconclusive", "not testable here"
# `measuring_again` replaces these two with the cells to run.
TRY_AGAIN = "Measure again when the machine is quieter."
PROFILE_AGAIN = "Repeat this with `lab.profile(fresh=True)`."

Outcome = tuple[str, str]  # one of the four, and the sentence for the reader


class Undecided(Exception):
    """Ends a finding early. Its arguments are the `Outcome`."""


def undecided(error: Exception) -> Outcome:
    """The outcome for an error that only says what a table lacks. Any other is raised again."""
    if isinstance(error, Undecided):
        return error.args[0], error.args[1]
    if lack := error if isinstance(error, MissingRowError) else as_not_recorded(error):
        return NOT_TESTABLE, str(lack)
    raise error
