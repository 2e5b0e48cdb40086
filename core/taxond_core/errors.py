"""Errors whose message is meant for the user."""


class TaxondError(Exception):
    """A problem that the user can fix. The message is one line: the cause, then the remedy."""


class BadRecord(TaxondError):
    """One record is unusable, and its neighbours are not affected.

    `cause` is a short word from a fixed set, fit for a header or a metric label.
    """

    def __init__(self, cause: str, detail: str) -> None:
        super().__init__(detail[:500].encode(errors="backslashreplace").decode())
        self.cause = cause


def counted(number: int, noun: str) -> str:
    """For messages: "1 page", "2 pages"."""
    return f"{number} {noun}{'s' * (number != 1)}"
