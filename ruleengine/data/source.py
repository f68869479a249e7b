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
from dataclasses import dataclass
from typing import IO, cast

from ruleengine.language.decoding import detect_encoding
from ruleengine.language.diagnostics import RuleError

BLOCK_BYTES = 8 * 2**20
MAX_LINE_BYTES = 32 * 2**20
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
        self.encoding = encoding
        # As far as the text has been read.
        self.is_utf8 = True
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
                raise RuleError(f"cannot be read: {error.strerror}".lower(), place=self.name) from None
        self.size = len(self.content) if isinstance(self.content, bytes) else os.path.getsize(self.content)
        if not self.size:
            raise RuleError("it is empty, so there is no table in it", place=self.name)
        with self._open_packed() as packed:
            self.gzipped = packed.read(2) == b"\x1f\x8b"

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self._open_packed() as packed:
            if not self.gzipped:
                yield packed
                return
            try:
                with gzip.GzipFile(fileobj=packed) as unpacked:
                    yield cast(IO[bytes], unpacked)
            except (gzip.BadGzipFile, EOFError, zlib.error):
                raise RuleError("the gzip file is damaged or cut short", place=self.name) from None

    def start(self, size: int) -> bytes:
        with self.open() as file:
            return file.read(size)

    def unpacked(self) -> str | bytes:
        """A path or the bytes, for libraries that read a binary format."""
        if not self.gzipped:
            return self.content
        parts: list[bytes] = []
        with self.open() as file:
            while part := file.read(BLOCK_BYTES):
                parts.append(part)
                self.check_unpacked(file.tell(), whole=True)
        return b"".join(parts)

    def text(self) -> str:
        return "".join(block.decode() for block in self.blocks(whole=True))

    def blocks(self, *, whole: bool = False) -> Iterator[bytes]:
        """The text as UTF-8, in blocks of whole lines. `whole` says that the caller keeps them all."""
        rest = b""
        for piece in self._utf8(whole):
            rest += piece
            end = rest.rfind(b"\n") + 1 or rest.rfind(b"\r", 0, -1) + 1
            # Only a piece's last line can be longer than a block.
            if not whole and len(rest) > MAX_LINE_BYTES + 1 + max(
                rest.rfind(mark, 0, -2) for mark in b"\r\n"
            ):
                raise RuleError(
                    f"a line is longer than the limit of {MAX_LINE_BYTES >> 20} MB", place=self.name
                )
            if end:
                yield rest[:end]
                rest = rest[end:]
        if rest:
            yield rest

    def check_unpacked(self, size: int, *, whole: bool) -> None:
        if size > max(ALWAYS_UNPACKED_BYTES, MAX_PACKING_RATIO * self.size):
            limit = f"{MAX_PACKING_RATIO} times its size"
        elif whole and size > MAX_UNPACKED_BYTES:
            limit = f"{MAX_UNPACKED_BYTES >> 30} GB"
        else:
            return
        raise RuleError(
            f"the file unpacks to more than the limit of {limit}",
            place=self.name,
            hint="give the table as CSV or Parquet, not packed",
        )

    def _utf8(self, whole: bool) -> Iterator[bytes]:
        decoder = None
        with self.open() as file:
            while block := file.read(BLOCK_BYTES):
                # Ending on a line keeps characters whole; in UTF-16 a line's end has one byte more.
                block += file.readline(MAX_LINE_BYTES)
                if len(block) % 2 and b"\0" in block:
                    block += file.read(1)
                if self.gzipped:
                    self.check_unpacked(file.tell(), whole=whole)
                if decoder is None and self.encoding is None and block.isascii() and b"\0" not in block:
                    yield block
                    continue
                try:
                    if decoder is None:
                        encoding = self.encoding or detect_encoding(block, self.name)
                        self.is_utf8 = codecs.lookup(encoding).name in ("utf-8", "ascii")
                        decoder = codecs.getincrementaldecoder(encoding)()
                        yield decoder.decode(block).removeprefix("\ufeff").encode()
                    else:
                        yield decoder.decode(block).encode()
                except UnicodeError:
                    raise self._undecodable(encoding) from None
        if decoder is not None and decoder.getstate()[0]:
            raise self._undecodable(encoding)

    def _undecodable(self, encoding: str) -> RuleError:
        return RuleError(
            f"the text is not {encoding.replace('_', '-')} throughout",
            place=self.name,
            hint="name its encoding with --encoding, or save it as UTF-8",
        )

    def _open_packed(self) -> IO[bytes]:
        return io.BytesIO(self.content) if isinstance(self.content, bytes) else open(self.content, "rb")

    def _keep(self, stream: IO[bytes]) -> str | bytes:
        """A pipe can be read only once, so a long one goes to a scratch file."""
        start = stream.read(BLOCK_BYTES)
        if len(start) < BLOCK_BYTES:
            return start
        descriptor, path = tempfile.mkstemp(prefix="ruleengine-")
        weakref.finalize(self, os.unlink, path)
        with open(descriptor, "wb") as copy:
            copy.write(start)
            shutil.copyfileobj(stream, copy)
        return path
