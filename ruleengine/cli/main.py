"""Finds the verb, runs it, and turns a user's mistake into a message and an exit status.

A verb's module has `add_arguments(parser)` and `run(arguments) -> int`. Only that module is imported.
"""

from __future__ import annotations

import atexit
import errno
import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from ruleengine import __version__, progress
from ruleengine.cli.parser import Parser, language_asked
from ruleengine.language.diagnostics import RuleError, did_you_mean, reason_of
from ruleengine.language.messages import language_of_locale, msg, read_in, translated

OBJECTS_BETWEEN_COLLECTIONS = 1_000_000
# Python would exit with 1, which means findings.
_CRASHED = 70
VERBS = {
    "run": "decide one record or a table",
    "explain": "explain one decision",
    "ask": "decide one case by asking only what matters",
    "learn": "learn rules from a table",
    "refit": "renew the weights and figures of rules from a table",
    "evaluate": "score rules, or compare learners",
    "mine": "find association rules",
    "recommend": "suggest the next items for a basket",
    "reduce": "keep the rows that a nearest-neighbour model needs",
    "impute": "fill in missing cells",
    "check": "prove rules consistent and complete",
    "diff": "show what an edit changes",
    "test": "run a ruleset's test cases",
    "fmt": "lay out rule files",
    "export": "translate rules to SQL, Python and other formats",
    "import": "turn a decision table or PMML into rules",
    "plot": "draw rules, models and data",
    "serve": "serve decisions over HTTP, with a page that explains them",
    "lsp": "run the language server for editors",
}
_EXTRA_OF_MODULE = {
    "matplotlib": "plot",
    "fastapi": "serve",
    "uvicorn": "serve",
    "starlette": "serve",
    "pygls": "lsp",
    "lsprotocol": "lsp",
}


def program() -> int:
    """`main` as a process of its own, set up for short runs."""
    status: list[int] = []
    # Registered first, so it runs after every library's own handler.
    atexit.register(_exit_without_teardown, status)
    # Searching the libraries' objects for cycles would be a quarter of a short run. Servers keep the short pauses.
    if sys.argv[1:2] not in (["serve"], ["lsp"]):
        gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
        # Threads that feed Polars need the GIL only for moments, and would wait 5 ms for each.
        sys.setswitchinterval(0.0005)
    if sys.argv[1:2] == ["run"] and any(map(os.path.isfile, sys.argv[3:])):
        _reuse_freed_memory()
    # Our own threads use the cores, and those of BLAS would spin as NumPy loads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Results are UTF-8 everywhere. Windows would give the rest of a pipe a code page that lacks many signs.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    status.append(main())
    return status[0]


def _reuse_freed_memory() -> None:
    """glibc would give each block of a file back to the system, and then take a fault for every page of the next."""
    if sys.platform == "linux":
        import ctypes

        # M_TRIM_THRESHOLD, M_MMAP_THRESHOLD and M_ARENA_MAX of mallopt(3). Other C libraries lack it.
        for parameter, value in ((-1, 128 * 2**20), (-3, 32 * 2**20), (-8, 1)):
            with suppress(AttributeError):
                ctypes.CDLL(None).mallopt(parameter, value)


def _exit_without_teardown(status: list[int]) -> None:
    """The system frees memory much faster than the interpreter takes its modules apart."""
    if status:
        with suppress(OSError, ValueError):  # The interpreter reports these as it goes on to exit.
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status[0])


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    with read_in(language_asked(words) or language_of_locale(), "command"):
        return _status_of(words)


def _status_of(words: list[str]) -> int:
    try:
        status = _dispatch(words)
        sys.stdout.flush()
        return status
    except RuleError as error:
        return _fail(*map(str, error.diagnostics))
    except OSError as error:
        if _is_closed_pipe(error):
            # Python flushes standard output once more as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        return _fail(
            msg("{filename}: ", filename=error.filename) + reason_of(error)
            if error.filename and error.strerror
            else str(error)
        )
    except ModuleNotFoundError as error:
        extra = _EXTRA_OF_MODULE.get((error.name or "").partition(".")[0])
        if extra is None:
            return _crash()
        hint = msg('in the project\'s folder, run: pip install ".[{extra}]"', extra=extra)
        return _fail(str(RuleError(msg("this needs the {extra} extra", extra=extra), hint=hint)))
    except KeyboardInterrupt:
        print(translated(msg("interrupted")), file=sys.stderr)
        return 130
    except MemoryError:
        _fail(msg("there is not enough memory"))
        return _CRASHED
    except SystemExit:
        raise
    except BaseException:  # A panic of Polars is no `Exception`.
        return _crash()


def _is_closed_pipe(error: OSError) -> bool:
    """Windows calls it an invalid argument."""
    is_invalid = error.errno == errno.EINVAL and error.filename is None
    return isinstance(error, BrokenPipeError) or (is_invalid and sys.platform == "win32")


def _crash() -> int:
    import traceback

    traceback.print_exc()
    return _CRASHED


def _dispatch(words: list[str]) -> int:
    if not words or words[0] in ("-h", "--help"):
        verbs = "\n".join(f"  {verb:<10} {job}" for verb, job in VERBS.items())
        print(
            f"usage: ruleengine COMMAND ...\n\n{verbs}\n\nruleengine COMMAND --help lists a command's options."
        )
        return 0
    verb = words[0]
    if verb == "--version":
        print(f"ruleengine {__version__}")
        return 0
    if verb not in VERBS:
        raise RuleError(
            msg("there is no command {verb}", verb=verb),
            hint=did_you_mean(verb, VERBS) or msg("see ruleengine --help"),
        )
    module = import_module(f"ruleengine.cli.{'import_' if verb == 'import' else verb}")
    parser = Parser(verb, VERBS[verb])
    module.add_arguments(parser)
    arguments = parser.parse_intermixed_args(words[1:])
    from ruleengine.cli.progress_bar import progress_bar

    with progress.shown_by(progress_bar if sys.stderr.isatty() else None):
        return int(module.run(arguments))


def _fail(*messages: str) -> int:
    print("\n\n".join("error: " + translated(message) for message in messages), file=sys.stderr)
    return 2
