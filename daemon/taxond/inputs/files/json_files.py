"""JSON Lines, and JSON files that hold an array or indented objects."""

import json
import re
from collections.abc import Iterator
from typing import IO

from taxond.inputs.files.rows import Row, identified, too_large
from taxond.inputs.files.source import CHUNK_BYTES, OVERLONG, Source
from taxond.inputs.formats import NATIVE, Format
from taxond_core import limits
from taxond_core.errors import BadRecord
from taxond_core.pages.page import Page

# Python writes NaN for an empty cell.
_LENIENT = json.JSONDecoder(parse_constant=lambda _: None)
_OBJECT_START = re.compile(r"[^\s,\[\]]")
_BETWEEN_OBJECTS = re.compile(r"\}\s*+,?\s*+\{")
# An array, or an object that goes on in an indented line.
_NOT_LINES = re.compile(r'\s*(?:\[\s*(?:\{|\]\s*\Z)|\{(?:[^\n]*[^}\s])?\s*\n[ \t]*")')
_ANNIF_SUBJECTS = re.compile(r'(?s)(?!.*"labels").*"subjects":\s*\[\s*\{[^{}]{0,500}"uri"')


def read_json(source: Source, message_format: Format) -> Iterator[Row]:
    if message_format.name == NATIVE and not message_format.labels_at and _ANNIF_SUBJECTS.match(source.opening):
        message_format = Format(labels_at="subjects.uri")
    name, decode, new_row = source.name, message_format.decode, tuple.__new__
    for line, text in json_records(source):
        try:
            if text is OVERLONG or len(value := text.encode(errors="surrogateescape")) > limits.RECORD_BYTES + 1:
                yield Row(name, line, too_large())
                continue
            for page in decode(value):
                # Row's own constructor is written in Python, and would double this loop's cost.
                yield new_row(Row, (name, line, page if page.id or page.url else identified(page)))
        except BadRecord as error:
            if not text.isspace():
                yield from (Row(name, line, page) for page in _second_reading(value, message_format, error))


def json_records(source: Source) -> Iterator[tuple[int, str]]:
    """Each record's first line and its text. Some may be blank, or OVERLONG."""
    if _NOT_LINES.match(source.opening):
        return _objects(source.text("utf-8"), source.opening.lstrip().startswith("["))
    return enumerate(source.lines("utf-8"), 1)


def _second_reading(value: bytes, message_format: Format, error: BadRecord) -> list[Page | BadRecord]:
    """The pages of a row that holds NaN, half an emoji, or a Kafka record's key and value."""
    try:
        message, key = _LENIENT.decode(value.decode()), None
        if isinstance(message, dict) and message.keys() == {"key", "value"} and isinstance(message["key"], str):
            message, key = message["value"], message["key"].encode(errors="ignore").decode()
        mended = json.dumps(message, ensure_ascii=False).encode(errors="ignore")
        pages = message_format.decode(None if key and message is None else mended)
    except (BadRecord, ValueError, RecursionError) as second_error:
        return [second_error if isinstance(second_error, BadRecord) else error]
    for page in pages:
        page.url = page.url if page.id or page.url else key
    return list(map(identified, pages))


def _objects(stream: IO[str], is_array: bool) -> Iterator[tuple[int, str]]:
    """The outermost objects. After a broken one, reading goes on at the next that is indented as it was."""
    text, at, line = "", 0, 1
    while True:
        start = found.start() if (found := _OBJECT_START.search(text, at)) else len(text)
        try:
            end = _LENIENT.raw_decode(text, start)[1]
        except (ValueError, RecursionError) as error:
            next_object = "\n" + "".join(re.findall(r"\n([ \t]*+)\Z", text[at:start])) + "{"
            end = text.find(next_object, max(start, getattr(error, "pos", 0) - len(next_object)))
            if end < 0 and len(text) - at > 4 * limits.RECORD_BYTES:
                raise EOFError(f"the record at line {line} is broken or far too large") from None
            if end < 0 and (more := stream.read(len(text) - at + CHUNK_BYTES)):
                text, at = text[at:] + more, 0
                continue
            if end < 0 and start == len(text):
                if is_array and "]" not in text[at:]:
                    raise EOFError("the array does not end") from None
                return
            if end < 0:
                yield (line := line + text.count("\n", at, start)), text[start:]
                if _BETWEEN_OBJECTS.search(text, start):
                    raise EOFError(f"nothing can be read past the broken record at line {line}") from None
                return
        yield line + text.count("\n", at, start), text[start:end]
        line, at = line + text.count("\n", at, end), end
