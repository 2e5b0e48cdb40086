"""The error for a server that cannot do its job just now."""

from taxond_core.errors import TaxondError


class Outage(TaxondError):
    """No record is at fault. A worker waits and tries again; a command gives up."""

    def __init__(self, server: str, message: str) -> None:
        super().__init__(message)
        self.server = server
