"""Finds an encoder by its name, on the Hugging Face hub or in a folder."""

from functools import lru_cache
from pathlib import Path

from xxhash import xxh3_64

from taxond_core.encoder.encoding import Encoder
from taxond_core.errors import TaxondError
from taxond_core.extras import needs_extra

# The revisions are fixed, so that every worker gets the same model whenever it first downloads it.
NAMED = {
    "english": ("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"),
    "multilingual": (
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    ),
}
_NEEDED_FILES = ("config.json", "model.safetensors", "tokenizer.json")
_FILES = (*_NEEDED_FILES, "1_Pooling/config.json")
# Part of every fingerprint. It changes whenever the same files would give a page another vector.
_READING = b"2"
_LONGEST_WAIT_SECONDS = 86_400


@lru_cache(maxsize=2)
def load_encoder(name: str) -> Encoder:
    """`name` is `english`, `multilingual`, a folder or a name on the hub. A download shows its progress."""
    with needs_extra("encoder", "an encoder"):
        from taxond_core.encoder.network import Network

        folder = _folder(name)
    if missing := [file for file in _NEEDED_FILES if not (folder / file).is_file()]:
        raise TaxondError(f"the encoder {name} has no {' or '.join(missing)}; choose a BERT sentence encoder that has")
    try:
        network = Network(folder)
    except Exception as error:  # The tokenizer's errors have no class of their own.
        raise TaxondError(f"the encoder {name} cannot be loaded: {error}") from None
    return Encoder(
        str(folder) if folder == _as_folder(name) else name, _fingerprint(folder), network.dimensions, network.encode
    )


def find_encoder(fingerprint: str, name: str, local_name: str | None = None) -> Encoder:
    """The very encoder that a model was fitted with. Here it may have another name than it had there."""
    if local_name and (encoder := load_encoder(local_name)).fingerprint == fingerprint:
        return encoder
    if (encoder := load_encoder(name)).fingerprint != fingerprint:
        raise TaxondError(
            f"the model was fitted with the encoder {name} ({fingerprint}), and the files of that name here are other "
            f"ones ({encoder.fingerprint}); give --encoder a folder with the same files"
        )
    return encoder


def _as_folder(name: str) -> Path:
    return Path(name).expanduser().absolute()


def _folder(name: str) -> Path:
    from huggingface_hub import constants, snapshot_download, try_to_load_from_cache

    if name not in NAMED and (folder := _as_folder(name)).is_dir():
        return folder
    if name not in NAMED and (name.count("/") != 1 or name.startswith((".", "/", "~"))):
        raise TaxondError(f"there is no encoder {name!r}; give english, multilingual, a hub's OWNER/NAME or a folder")
    repository, revision = NAMED.get(name, (name, None))
    try:
        # What has been downloaded once is used from then on, with no network.
        cached = [try_to_load_from_cache(repository, file, revision=revision) for file in _NEEDED_FILES]
        if all(isinstance(path, str) for path in cached):
            return Path(str(cached[0])).parent
        # Users of a mirror set this to years, which overflows the HTTP library's wait. No argument overrides it.
        constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _LONGEST_WAIT_SECONDS)
        return Path(snapshot_download(repository, revision=revision, allow_patterns=list(_FILES)))
    except Exception as error:  # The hub's client lets the errors of its HTTP library through.
        reason = str(error).strip().partition("\n")[0]
        raise TaxondError(
            f"the encoder {name} is no folder, and cannot be downloaded from the Hugging Face hub ({reason}); "
            "check the name and the network, or give a folder"
        ) from None


def _fingerprint(folder: Path) -> str:
    digest = xxh3_64(_READING)
    for path in filter(Path.is_file, [folder / file for file in _FILES]):
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                digest.update(block)
    return digest.hexdigest()
