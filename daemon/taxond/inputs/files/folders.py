"""Files that are one page each, and the folder trees and tar archives that hold them."""

import os
import re
import shutil
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from taxond.inputs.files.rows import Row, content_hash, too_large
from taxond.inputs.files.source import Source, open_source
from taxond.inputs.formats.bodies import set_body
from taxond_core import limits
from taxond_core.errors import TaxondError
from taxond_core.pages.page import Page

HTML_SUFFIXES = (".html", ".htm", ".xhtml")
_MARKUP = re.compile(rb"\A\W{0,200}<[!?a-z]|<(?:html|head|title|body)[\s>]", re.I)
_CLUTTER = re.compile(r"\..*|~\$.*|Thumbs\.db|desktop\.ini|__MACOSX|_SUCCESS|.*\.(?:m?js|css)")
# What browsers, in their several languages, call the folder of images and scripts beside a saved page.
_SAVED_PARTS = re.compile(r"(?i)(.+)[_.-](?:file[sr]?|dateien|fichiers|archivos|arquivos|bestanden|pliki|soubory)")
_WAY_UP = re.compile(r"(?s)^(?:.*/)?\.\.(?:/+|$)|^/+")


def read_document(source: Source, labels: tuple[str, ...] | None = None) -> Row:
    if len(body := source.binary.read(limits.RECORD_BYTES + 1)) > limits.RECORD_BYTES:
        return Row(source.name, 0, too_large())
    is_html = source.suffix in HTML_SUFFIXES or (source.suffix not in (".txt", ".md") and _MARKUP.search(body, 0, 1024))
    page = set_body(Page(labels=labels), body, "text/html" if is_html else "text/plain")
    # The name lets a person find the file, and the hash keeps namesakes apart.
    name = os.fsencode(Path(source.name).name).decode(errors="replace")
    page.id = f"{name}:{content_hash(page.html or page.text or body[:4096].hex())}"
    return Row(source.name, 0, page)


def document_labels(path: Path, folder: Path) -> tuple[str, ...] | None:
    """The subjects that an Annif corpus keeps beside a text file, or else the path of the file's folder."""
    subjects = annif_subjects(path.with_suffix(".tsv")) or annif_subjects(path.with_suffix(".key"))
    label = os.fsencode("/".join(path.relative_to(folder).parts[:-1])).decode(errors="replace")
    return subjects or ((label,) if label else None)


def annif_subjects(path: Path) -> tuple[str, ...]:
    if path.suffix not in (".tsv", ".key") or not (path.is_file() and path.with_suffix(".txt").is_file()):
        return ()
    with open_source(path) as source:
        return tuple(re.findall(r"^<(\w+:[^\s>]+)>", source.opening, re.M))


def files_below(folder: Path) -> Iterator[Path]:
    """The folder's files at any depth and in a fixed order, without those that systems and browsers leave."""
    for parent, folders, names in os.walk(folder, onerror=_refuse):
        pages = {name.rpartition(".")[0] for name in names if name.lower().endswith(HTML_SUFFIXES)}
        kept = [name for name in folders if not ((parts := _SAVED_PARTS.fullmatch(name)) and parts[1] in pages)]
        folders[:] = sorted(name for name in kept if not name.startswith((".", "__MACOSX")))
        yield from filter(Path.is_file, (Path(parent, name) for name in sorted(names) if not _CLUTTER.fullmatch(name)))


class _CheckedMember(tarfile.TarInfo):
    """The library takes a damaged or missing header for the end of the archive."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Self:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise EOFError(error) from None


@contextmanager
def unpacked(source: Source) -> Iterator[Path]:
    """A temporary folder with a tar archive's files. An archive of just one folder stands for that folder."""
    with (
        TemporaryDirectory(prefix="taxond-") as folder,
        tarfile.open(fileobj=source.binary, mode="r|", tarinfo=_CheckedMember) as archive,
    ):
        room = shutil.disk_usage(folder).free // 2
        for member in archive:
            if (room := room - member.size) < 0:
                raise TaxondError(f"{source.name} would fill the disk; set TMPDIR to a larger one, or unpack it")
            # With no way up and no symbolic link, nothing is written outside the folder.
            member.name, member.linkname = _WAY_UP.sub("", member.name), _WAY_UP.sub("", member.linkname)
            # A file that is listed again is stored as a link to itself.
            is_new_link = member.islnk() and not Path(folder, member.name).exists()
            if member.isfile() or (is_new_link and Path(folder, member.linkname).is_file()):
                archive.extract(member, folder, set_attrs=False)
        tops = [path for path in Path(folder).iterdir() if not _CLUTTER.fullmatch(path.name)]
        yield tops[0] if len(tops) == 1 and tops[0].is_dir() else Path(folder)


def _refuse(error: OSError) -> None:
    raise TaxondError(f"cannot read {error.filename}: {error.strerror}; check its permissions")
