"""A model as one file, with all that it needs in order to answer. Nothing in the file is ever run."""

import struct
import tempfile
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from xxhash import xxh3_64_intdigest

from taxond_core.arrays.packing import pack, unpack
from taxond_core.assembly import new_answerer
from taxond_core.errors import TaxondError
from taxond_core.kernel import Array
from taxond_core.models.options import ModelOptions
from taxond_core.ranking.answers import Answerer
from taxond_core.ranking.model import Model
from taxond_core.taxonomy import Node, Taxonomy

# The file holds a published model, so a new MODEL_FORMAT needs a new number here. Released ones must stay readable.
FILE_FORMAT = 2
_MAGIC = b"taxond model"
# The magic words, the format's number, and a checksum of the rest.
_HEADER = struct.Struct("<12sIQ")


class SavedModel(NamedTuple):
    answerer: Answerer
    options: ModelOptions
    # The node ids of each labelled page, by the page's key, so that it is still answered as labelled.
    labels: Mapping[bytes, tuple[str, ...]]


class _Contents(msgspec.Struct):
    options: ModelOptions
    threshold: float
    version: int
    nodes: list[Node]
    redirects: dict[str, str | None]
    imported: bool
    labels: dict[bytes, tuple[str, ...]]
    model: Array


def save_model(path: str | PathLike[str], saved: SavedModel) -> None:
    """The file is replaced only once the new one is whole. It holds hashes of the learned words, and no text."""
    answerer, taxonomy, target = saved.answerer, saved.answerer.taxonomy, Path(path)
    if answerer.model is None:
        raise TaxondError("there is no model to save yet")
    body = pack(
        _Contents(
            saved.options,
            answerer.threshold,
            answerer.version,
            list(taxonomy.nodes.values()),
            taxonomy.redirects,
            taxonomy.imported,
            dict(saved.labels),
            np.frombuffer(answerer.model.to_bytes(), np.uint8),
        )
    )
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".taxond-") as folder:
        with (draft := Path(folder) / "model").open("wb") as file:
            file.writelines([_HEADER.pack(_MAGIC, FILE_FORMAT, xxh3_64_intdigest(body)), body])
        draft.replace(target)


def is_model_file(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def load_model(path: str | PathLike[str], threshold: float | None = None, encoder: str | None = None) -> SavedModel:
    """With no `threshold`, the saved one holds. `encoder` says where the model's encoder lies here, if it has one."""
    with Path(path).open("rb") as file:
        magic, version, checksum = _HEADER.unpack(file.read(_HEADER.size).ljust(_HEADER.size))
        if magic != _MAGIC:
            raise TaxondError(f"{path} is not a taxond model; `taxond save` writes one")
        if version != FILE_FORMAT:
            raise TaxondError(
                f"{path} has format {version}, and this release reads {FILE_FORMAT}; use the release that saved it"
            )
        body = np.fromfile(file, np.uint8).data
    if xxh3_64_intdigest(body) != checksum:
        raise TaxondError(f"{path} is damaged or incomplete; copy or save it again")
    found = unpack(body, _Contents)
    model, taxonomy = Model.from_bytes(found.model.data), Taxonomy(found.nodes, found.redirects, found.imported)
    threshold = found.threshold if threshold is None else threshold
    answerer = new_answerer(model, taxonomy, threshold, found.version, encoder=encoder)
    return SavedModel(answerer, found.options, found.labels)
