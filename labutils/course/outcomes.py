"""What a finding can come to."""

SHOWS, ABSENT, INCONCLUSIVE, NOT_TESTABLE = "shows", "absent", "inconclusive", "not testable here"
TRY_AGAIN = "Measure again when the machine is quieter."

Outcome = tuple[str, str]  # one of the four, and the sentence for the reader


class Undecided(Exception):
    """Ends a finding early. Its arguments are the `Outcome`."""
