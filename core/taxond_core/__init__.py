"""The pure logic of taxond. `Classifier` is the way in."""

from typing import TYPE_CHECKING, Any

from taxond_core.errors import BadRecord, TaxondError

if TYPE_CHECKING:
    from taxond_core.classifier import Classifier

__all__ = ["BadRecord", "Classifier", "TaxondError"]


def __getattr__(name: str) -> Any:
    # Loaded on demand, so that commands that need no model do not wait for NumPy and Numba.
    if name == "Classifier":
        from taxond_core.classifier import Classifier

        return Classifier
    raise AttributeError(name)
