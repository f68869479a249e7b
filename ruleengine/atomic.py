"""Files that are written whole or not at all."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

# The files that must not outlive the process.
scratch_files: set[str | Path] = set()


def remove_scratch_files() -> None:
    for path in list(scratch_files):
        with suppress(OSError):
            os.unlink(path)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A scratch path with the same extension, which takes the place of `path` if the block ends well."""
    if os.path.exists(path) and not os.path.isfile(path):
        yield Path(path)  # A device or a pipe cannot be replaced.
        return
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".{os.urandom(4).hex()}.{target.name}")
    scratch_files.add(scratch)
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
        scratch.unlink(missing_ok=True)
        scratch_files.discard(scratch)
