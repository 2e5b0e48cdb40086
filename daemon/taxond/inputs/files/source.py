"""An open file, decompressed, whose beginning can be looked at before it is read."""

import io
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from taxond.inputs.files.rows import too_large
from taxond_core import limits
from taxond_core.errors import BadRecord, TaxondError

OnProgress = Callable[[int], None] | None

CHUNK_BYTES = 256 * 1024
# Stands for a line that is over the limit. No decoder gives this surrogate.
OVERLONG = "\ud800\n"
_UNDECODED = re.compile("[\udc80-\udcff]")
_BYTE_ORDER_MARKS = {b"\xef\xbb": "utf-8-sig", b"\xff\xfe": "utf-16", b"\xfe\xff": "utf-16"}
# By name, since each decompressor that xopen may choose has an error class of its own.
_DAMAGE = ("error", "IsalError", "ZstdError", "LZMAError", "ReadError", "StreamError")


class Source:
    def __init__(self, name: str, binary: io.BufferedReader, on_progress: OnProgress) -> None:
        self.name, self.suffix, self.binary, self.on_progress = name, suffix_of(name), binary, on_progress
        self.head = binary.peek()
        self.is_parquet = self.head.startswith(b"PAR1")
        self.is_workbook = self.head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))
        self.is_tar = self.head[257:262] == b"ustar" or self.suffix in (".tar", ".tgz")

    @cached_property
    def encoding(self) -> str:
        from frostwork.encoding import autodetect_encoding, codec_name

        # One damaged line would make the detector rule out UTF-8 for all the others.
        damaged = ["\ufffd" in line.decode(errors="replace") for line in self.head.splitlines() if not line.isascii()]
        guess = codec_name(autodetect_encoding(self.head)) if 2 * sum(damaged) > len(damaged) else None
        return _BYTE_ORDER_MARKS.get(self.head[:2]) or guess or "utf-8"

    @cached_property
    def opening(self) -> str:
        """The beginning, as text whose lines end in LF. A binary table has none."""
        head = b"" if self.is_parquet or self.is_workbook else self.head
        return head.decode(self.encoding, "replace").replace("\r\n", "\n").replace("\r", "\n")

    def text(self, encoding: str | None = None, newline: str | None = None) -> IO[str]:
        """The content as text. Bytes that do not fit the encoding become surrogates, which `text_fault` finds."""
        encoding = _BYTE_ORDER_MARKS.get(self.head[:2]) or encoding or self.encoding
        errors = "replace" if encoding == "utf-16" else "surrogateescape"
        return io.TextIOWrapper(self.binary, encoding, errors, newline)

    def lines(self, encoding: str | None = None, newline: str | None = None) -> Iterator[str]:
        read_line, limit = self.text(encoding, newline).readline, limits.RECORD_BYTES + 1
        while line := read_line(limit):
            yield line if len(line) < limit or line[-1] == "\n" else OVERLONG
            while line and line[-1] != "\n":
                line = read_line(CHUNK_BYTES)

    def seekable(self) -> IO[bytes]:
        """The file anew, for formats whose index is at their end. What comes packed or piped is copied to disk."""
        if (path := Path(self.name)).is_file() and path.suffix.lower() == self.suffix:
            return path.open("rb")
        shutil.copyfileobj(self.binary, copy := TemporaryFile())  # noqa: SIM115
        copy.seek(0)
        self.on_progress = None
        return copy


class Metered(io.RawIOBase):
    """A stream that tells `on_read` the size of each read."""

    def __init__(self, stream: Any, on_read: OnProgress) -> None:
        self._stream, self._on_read = stream, on_read or (lambda _: None)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._on_read(size := self._stream.readinto1(buffer))
        return int(size)


@contextmanager
def open_source(path: str | Path, on_progress: OnProgress = None) -> Iterator[Source]:
    """Open a file, or standard input for "-". A failure to read it, now or later, is a TaxondError."""
    from xopen import xopen

    name = "<stdin>" if path == "-" else str(path)
    try:
        with ExitStack() as stack:
            file = sys.stdin.buffer if path == "-" else stack.enter_context(Path(path).open("rb"))
            stream: Any = io.BufferedReader(Metered(file, on_progress), CHUNK_BYTES)
            # A line of JSON is enough to go by, so a pipe's records are handled as they come. Others fill a buffer.
            if not (stream.peek().startswith(b"{") and b"}\n" in stream.peek()):
                stream = io.BufferedReader(stack.enter_context(xopen(stream, "rb", threads=0)), CHUNK_BYTES)
            yield Source(name, stream, on_progress)
    except Exception as error:
        if isinstance(error, OSError) and error.strerror:
            raise TaxondError(f"cannot read {name}: {error.strerror}; check the path and its permissions") from None
        if isinstance(error, OSError | EOFError) or type(error).__name__ in _DAMAGE:
            cause = " ".join(str(error).split())[:150]
            raise TaxondError(f"{name} is cut short or damaged ({cause}); fetch or write it again") from None
        raise


def suffix_of(name: str) -> str:
    """The file's type by its name: ".csv" for pages.CSV.gz."""
    return Path(re.sub(r"\.(?:gz|bz2|xz|zst)$", "", name.lower())).suffix


def text_fault(text: str) -> BadRecord | None:
    """Why a line or row from `Source.lines` is unusable, if it is."""
    if not text.isascii() and _UNDECODED.search(text):
        return BadRecord("bad_encoding", "the row is not in the encoding of the others; save the file as UTF-8")
    return too_large() if len(text) > limits.RECORD_BYTES + 1 or OVERLONG in text else None
