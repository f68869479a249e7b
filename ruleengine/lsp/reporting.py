"""Sends the editor the faults of the open rulesets as they change, and the checker's findings on save."""

from __future__ import annotations

import asyncio
import json
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from lsprotocol import types as lsp

from ruleengine.language.diagnostics import Diagnostic, Place, Source
from ruleengine.language.messages import msg
from ruleengine.lsp.project import Analysis, key_of

if TYPE_CHECKING:
    from ruleengine.lsp.session import Session

# Long enough to take in the keystrokes that queued up during the last analysis.
_PAUSE_SECONDS = 0.005


class _Finding(NamedTuple):
    kind: str
    code: str | None


class Reporter:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._due: asyncio.TimerHandle | None = None
        self._edited: set[Path] = set()
        self._shown: dict[Path, list[lsp.Diagnostic]] = {}
        # Keyed by analysis, so that an edit outdates them.
        self._findings: dict[Analysis, list[tuple[_Finding, Diagnostic]]] = {}
        self._checks: dict[Analysis, asyncio.Task[None]] = {}

    def changed(self, path: Path) -> None:
        self._edited.add(path)
        self._publish_soon()

    def _publish_soon(self) -> None:
        if self._due:
            self._due.cancel()
        self._due = asyncio.get_running_loop().call_later(_PAUSE_SECONDS, self._publish)

    def check(self, analysis: Analysis) -> None:
        if not analysis.faults:
            self._checks[analysis] = asyncio.create_task(self._check(analysis))
        self._publish_soon()

    def _publish(self) -> None:
        analyses = self._session.project.open_analyses()
        for outdated in self._checks.keys() - set(analyses):
            self._checks.pop(outdated).cancel()
            self._findings.pop(outdated, None)
        shown: dict[Path, list[lsp.Diagnostic]] = {path: [] for path in [*self._shown, *self._edited]}
        for analysis in analyses:
            faults: Iterable[tuple[_Finding | None, Diagnostic]] = [(None, each) for each in analysis.faults]
            for finding, fault in self._findings.get(analysis, faults):
                place = (
                    fault.place
                    if isinstance(fault.place, Place)
                    else Place(Source(str(analysis.paths[0])), 0, 0)
                )
                found, converted = (
                    shown.setdefault(key_of(place.file), []),
                    self._convert(fault, place, finding),
                )
                if finding or converted not in found:
                    found.append(converted)
        for path, diagnostics in shown.items():
            if path in self._edited or diagnostics != self._shown.get(path):
                uri = self._session.uri_of(path)
                document = self._session.workspace.text_documents.get(uri)
                self._session.text_document_publish_diagnostics(
                    lsp.PublishDiagnosticsParams(uri, diagnostics, document.version if document else None)
                )
        self._shown = {path: diagnostics for path, diagnostics in shown.items() if diagnostics}
        self._edited.clear()

    def _convert(self, fault: Diagnostic, place: Place, finding: _Finding | None) -> lsp.Diagnostic:
        hint = "\n" + msg("hint: {hint}", hint=fault.hint) if fault.hint else ""
        return lsp.Diagnostic(
            self._session.range_of(place),
            self._session.worded(fault.message + hint),
            lsp.DiagnosticSeverity.Warning if finding else lsp.DiagnosticSeverity.Error,
            code=finding.code if finding else fault.code,
            data=finding and {"kind": finding.kind},
            source="ruleengine",
            related_information=[
                lsp.DiagnosticRelatedInformation(
                    self._session.location_of(other), self._session.worded(remark)
                )
                for remark, other in fault.related
            ],
        )

    async def _check(self, analysis: Analysis) -> None:
        """In a process of its own, which holds up no keystroke and can be ended in the middle of a proof."""
        texts = {str(path): file.tokens.source.text for path, file in analysis.files.items()}
        pipe = asyncio.subprocess.PIPE
        # -P keeps the workspace's own Python files from being imported.
        checker = await asyncio.create_subprocess_exec(
            sys.executable,
            "-P",
            "-m",
            "ruleengine.lsp.checker",
            self._session.language,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
        )
        try:
            output, errors = await checker.communicate(json.dumps(texts).encode())
        finally:
            if checker.returncode is None:
                checker.kill()
                await checker.wait()
        if checker.returncode:
            reason = errors.decode(errors="replace").strip().rpartition("\n")[2]
            message = lsp.ShowMessageParams(
                lsp.MessageType.Error,
                self._session.worded(msg("the rules could not be checked: {reason}", reason=reason)),
            )
            self._session.window_show_message(message)
            return
        findings = []
        for kind, code, message, hint, spans in json.loads(output):
            places = [Place(analysis.files[key_of(name)].tokens.source, *span) for name, *span in spans]
            related = tuple((msg("also involved"), place) for place in places[1:])
            findings.append(
                (_Finding(kind, code), Diagnostic(message, places[0] if places else None, hint, related))
            )
        self._findings[analysis] = findings
        self.changed(analysis.paths[0])
