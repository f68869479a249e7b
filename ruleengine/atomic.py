"""Files that are written whole or not at all."""

from __future__ import annotations

import errno
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

_ENDING_SIGNALS = [
    getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)
]
_scratch_files: set[str | Path] = set()


def keep_scratch(path: str | Path) -> None:
    """Until `remove_scratch`, a signal that ends the process removes the file first."""
    _scratch_files.add(path)
    _swap_handlers(signal.SIG_DFL, _end)


def remove_scratch(path: str | Path) -> None:
    Path(path).unlink(missing_ok=True)
    _scratch_files.discard(path)
    if not _scratch_files:
        # The default handler ends the process at once, whereas ours would wait for a long compiled loop.
        _swap_handlers(_end, signal.SIG_DFL)


def _swap_handlers(old: Any, new: Any) -> None:
    for number in _ENDING_SIGNALS:
        if signal.getsignal(number) is old:
            with suppress(ValueError):  # Only the main thread may.
                signal.signal(number, new)


def _end(number: int, _: object) -> None:
    for path in list(_scratch_files):
        with suppress(OSError):
            os.unlink(path)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    # The first process of a container is not ended by the signal.
    os._exit(128 + number)


def sync(descriptor: int) -> None:
    """What was written is on the disk when this returns. On macOS, `fsync` leaves it in the drive's cache."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # Not every file system has this.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A scratch path with the same extension, which takes the place of `path` if the block ends well."""
    if os.path.exists(path) and not os.path.isfile(path):
        yield Path(path)  # A device or a pipe cannot be replaced.
        return
    target = Path(os.path.realpath(path))
    if target.exists() and not os.access(target, os.W_OK):
        # The scratch file would be read-only too, and Windows could not remove it.
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(path))
    scratch = target.with_name(f".{os.urandom(4).hex()}.{target.name}")
    keep_scratch(scratch)
    try:
        scratch.touch(exist_ok=False)
        if target.exists():
            scratch.chmod(target.stat().st_mode)
        yield scratch
        scratch.replace(target)
    except OSError as error:
        if error.filename in (None, str(scratch)):
            error.filename = os.fspath(path)
        raise
    finally:
        remove_scratch(scratch)
