"""One editor's connection: its project, and the translation of its URIs and positions."""

from __future__ import annotations

from pathlib import Path

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from ruleengine import __version__
from ruleengine.language.diagnostics import Place
from ruleengine.language.messages import language_read, translated
from ruleengine.lsp import positions
from ruleengine.lsp.project import Project, key_of
from ruleengine.lsp.reporting import Reporter


class Session(LanguageServer):
    def __init__(self) -> None:
        # Whole texts: pygls applies edits by Python's idea of a line, which is not the protocol's.
        super().__init__("ruleengine", __version__, lsp.TextDocumentSyncKind.Full)
        self.project = Project()
        self.reporter = Reporter(self)
        self._uris: dict[Path, str] = {}
        # That of --lang or the locale, until the editor names its own.
        self.language = language_read()

    def worded(self, message: str) -> str:
        return translated(message, self.language, "command")

    def path_of(self, uri: str) -> Path:
        path = key_of(to_fs_path(uri) or uri)
        self._uris[path] = uri
        return path

    def uri_of(self, path: Path) -> str:
        return self._uris.get(path) or path.absolute().as_uri()

    def point(self, uri: str, position: lsp.Position) -> tuple[Path, int]:
        path = self.path_of(uri)
        text = self.project.file(path).tokens.source.text
        return path, positions.offset_of(text, position, self.workspace.position_codec)

    def range_of(self, place: Place) -> lsp.Range:
        return positions.range_of(place, self.workspace.position_codec)

    def location_of(self, place: Place) -> lsp.Location:
        return lsp.Location(self.uri_of(key_of(place.file)), self.range_of(place))
