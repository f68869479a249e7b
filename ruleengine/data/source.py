"""The bytes of a file, of standard input or of an upload, which can be read more than once."""

from __future__ import annotations

import codecs
import gzip
import io
import os
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import accumulate
from typing import IO, TYPE_CHECKING, cast

from ruleengine.atomic import keep_scratch, remove_scratch
from ruleengine.language.decoding import detect
from ruleengine.language.diagnostics import RuleError, lowered, reason_of
from ruleengine.language.messages import msg, setting
from ruleengine.structs import dataclass

if TYPE_CHECKING:
    from concurrent.futures import Future

    from ruleengine.data.document import Document

BLOCK_BYTES = 4 * 2**20
_SMALL_BLOCK_BYTES = 2**18
MAX_LINE_BYTES = 32 * 2**20
# A longer file is streamed, so this much of it has to tell its encoding.
BYTES_THAT_TELL_THE_ENCODING = 32 * 2**20
MAX_UNPACKED_BYTES = 2**30
# Real tables shrink far less than this; a small file may shrink as much as it likes.
MAX_PACKING_RATIO = 500
ALWAYS_UNPACKED_BYTES = 64 * 2**20


@dataclass(frozen=True)
class Upload:
    """A file that is already in memory. Its name tells its format, and is never opened."""

    name: str
    data: bytes


Origin = str | os.PathLike[str] | Upload


class Source:
    def __init__(self, origin: Origin, encoding: str | None = None) -> None:
        self._named_encoding = encoding
        # Its table, if `read_ahead` has started on it.
        self.parsed: Future[Document] | None = None
        self.content: str | bytes
        if isinstance(origin, Upload):
            self.name, self.content = origin.name, origin.data
        elif origin == "-":
            self.name, self.content = "standard input", self._keep(sys.stdin.buffer)
        else:
            self.name = self.content = os.fspath(origin)
            try:
                with open(origin, "rb") as file:
                    if not os.path.isfile(origin):
                        self.content = self._keep(file)
            except OSError as error:
                raise RuleError(
                    msg("cannot be read: {reason}", reason=lowered(reason_of(error))), place=self.name
                ) from None
        self.size = len(self.content) if isinstance(self.content, bytes) else os.path.getsize(self.content)
        if not self.size:
            raise RuleError(msg("it is empty, so there is no table in it"), place=self.name)
        with self._open_packed() as packed:
            self.gzipped = packed.read(2) == b"\x1f\x8b"

    @cached_property
    def encoding(self) -> str:
        if self._named_encoding:
            return codecs.lookup(self._named_encoding).name
        with self._open() as (file, _):
            lines = file.read(BYTES_THAT_TELL_THE_ENCODING) + file.readline(MAX_LINE_BYTES)
        # Whole lines and an even length cut no character.
        return codecs.lookup(detect(lines + b"\0" * (len(lines) % 2), self.name).encoding).name

    def start(self, size: int) -> bytes:
        with self._open() as (file, _):
            return file.read(size)

    def signs_among(self, signs: str) -> str:
        """Those of these ASCII characters that the text may hold."""
        absent = signs.encode()
        for piece in self._pieces():
            absent = bytes(sign for sign in absent if sign not in piece)
        return "".join(sign for sign in signs if ord(sign) not in absent)

    def unpacked(self) -> str | bytes:
        """A path or the bytes, for libraries that read a binary format."""
        self.check_fits_in_memory()
        return self.start(-1) if self.gzipped else self.content

    def text(self) -> str:
        self.check_fits_in_memory()
        return b"".join(self._utf8(small=False)).decode()

    def blocks(self, *, small: bool = False) -> Iterator[bytes]:
        """The text as UTF-8, in blocks of whole lines."""
        rest = b""
        for piece in self._utf8(small):
            rest += piece
            end = rest.rfind(b"\n") + 1 or rest.rfind(b"\r", 0, -1) + 1
            # Only a piece's last line can be longer than a block.
            if len(rest) > MAX_LINE_BYTES + 1 and not any(
                rest.find(mark, -MAX_LINE_BYTES - 2, -2) >= 0 for mark in b"\r\n"
            ):
                raise RuleError(
                    msg(
                        "a line is longer than the limit of {max_line_bytes} MB",
                        max_line_bytes=MAX_LINE_BYTES >> 20,
                    ),
                    place=self.name,
                )
            if end:
                yield rest[:end]
                rest = rest[end:]
        if rest:
            yield rest

    def check_fits_in_memory(self) -> None:
        """Measures a packed file before any of it is kept."""
        if self.gzipped:
            for size in accumulate(map(len, self._pieces())):
                self.check_unpacked(size)

    def check_unpacked(self, size: int) -> None:
        """For this much that would be held in memory."""
        self._check_ratio(size, self.size)
        if size > MAX_UNPACKED_BYTES:
            raise self._too_packed(f"{MAX_UNPACKED_BYTES >> 30} GB")

    def _check_ratio(self, size: int, packed_size: int) -> None:
        if size > max(ALWAYS_UNPACKED_BYTES, MAX_PACKING_RATIO * packed_size):
            raise self._too_packed(
                msg("{max_packing_ratio} times its size", max_packing_ratio=MAX_PACKING_RATIO)
            )

    def _too_packed(self, limit: str) -> RuleError:
        return RuleError(
            msg("the file unpacks to more than the limit of {limit}", limit=limit),
            place=self.name,
            hint=msg("give the table as CSV or Parquet, not packed"),
        )

    def _utf8(self, small: bool) -> Iterator[bytes]:
        texts = codecs.iterdecode(self._pieces(small), self.encoding)
        try:
            yield next(texts, "").removeprefix("\ufeff").encode()
            yield from map(str.encode, texts)
        except UnicodeError:
            raise RuleError(
                msg("the text is not {encoding} throughout", encoding=self.encoding),
                place=self.name,
                hint=msg(
                    "name its encoding with {encoding_setting}, or save it as UTF-8",
                    encoding_setting=setting("--encoding"),
                ),
            ) from None

    def _pieces(self, small: bool = True) -> Iterator[bytes]:
        with self._open() as (file, packed):
            while piece := file.read(min(BLOCK_BYTES, _SMALL_BLOCK_BYTES) if small else BLOCK_BYTES):
                piece += file.readline(MAX_LINE_BYTES)
                # Against what has been read so far, so that a large file is refused as soon as a small one.
                self._check_ratio(file.tell(), packed.tell())
                yield piece

    @contextmanager
    def _open(self) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
        """The file unpacked, and as it is stored."""
        with self._open_packed() as packed:
            try:
                yield cast(IO[bytes], gzip.GzipFile(fileobj=packed)) if self.gzipped else packed, packed
            except (gzip.BadGzipFile, EOFError, zlib.error):
                raise RuleError(msg("the gzip file is damaged or cut short"), place=self.name) from None

    def _open_packed(self) -> IO[bytes]:
        return io.BytesIO(self.content) if isinstance(self.content, bytes) else open(self.content, "rb")

    def _keep(self, stream: IO[bytes]) -> str | bytes:
        """A pipe can be read only once, so a long one goes to a scratch file."""
        start = stream.read(BLOCK_BYTES)
        if len(start) < BLOCK_BYTES:
            return start
        descriptor, path = tempfile.mkstemp(prefix="ruleengine-")
        keep_scratch(path)
        weakref.finalize(self, remove_scratch, path)
        with open(descriptor, "wb") as copy:
            copy.write(start)
            shutil.copyfileobj(stream, copy)
        return path
