"""The requests and notifications of the Language Server Protocol that are answered."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from ruleengine.language.diagnostics import Place, RuleError
from ruleengine.language.formatter import format_text
from ruleengine.language.messages import language_among
from ruleengine.lsp import navigation
from ruleengine.lsp.colours import LEGEND, semantic_tokens
from ruleengine.lsp.completion import complete
from ruleengine.lsp.describing import describe, describe_word, outline
from ruleengine.lsp.session import Session


def make_server() -> Session:
    session = Session()
    for method, handler, options in (
        (lsp.INITIALIZE, initialize, None),
        (lsp.INITIALIZED, initialized, None),
        (lsp.TEXT_DOCUMENT_DID_OPEN, opened, None),
        (lsp.TEXT_DOCUMENT_DID_CHANGE, edited, None),
        (lsp.TEXT_DOCUMENT_DID_SAVE, saved, None),
        (lsp.TEXT_DOCUMENT_DID_CLOSE, closed, None),
        (lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES, changed_on_disk, None),
        (lsp.TEXT_DOCUMENT_COMPLETION, completion, lsp.CompletionOptions(trigger_characters=["[", "."])),
        (lsp.TEXT_DOCUMENT_HOVER, hover, None),
        (lsp.TEXT_DOCUMENT_DEFINITION, definition, None),
        (lsp.TEXT_DOCUMENT_REFERENCES, references, None),
        (lsp.TEXT_DOCUMENT_PREPARE_RENAME, prepare_rename, None),
        (lsp.TEXT_DOCUMENT_RENAME, rename, None),
        (lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL, document_symbols, None),
        (lsp.TEXT_DOCUMENT_FORMATTING, formatting, None),
        (lsp.TEXT_DOCUMENT_SEMANTIC_TOKENS_FULL, colours, LEGEND),
    ):
        session.feature(method, options)(handler)
    return session


def initialize(session: Session, params: lsp.InitializeParams) -> None:
    session.language = language_among([params.locale], session.language)


def initialized(session: Session, _: lsp.InitializedParams) -> None:
    gc.freeze()  # What is imported by now need not be searched again in the middle of typing.
    workspace = session.workspace
    uris = list(workspace.folders) or filter(None, [workspace.root_uri])
    session.project.folders = [session.path_of(uri) for uri in uris]


def opened(session: Session, params: lsp.DidOpenTextDocumentParams) -> None:
    path = session.path_of(params.text_document.uri)
    session.project.open(path, params.text_document.text)
    session.reporter.changed(path)


def edited(session: Session, params: lsp.DidChangeTextDocumentParams) -> None:
    uri = params.text_document.uri
    session.project.edit(session.path_of(uri), session.workspace.get_text_document(uri).source)
    session.reporter.changed(session.path_of(uri))


def saved(session: Session, params: lsp.DidSaveTextDocumentParams) -> None:
    path = session.path_of(params.text_document.uri)
    session.project.forget(path)
    session.project.find_root(path)
    session.reporter.check(session.project.analysis(path))


def closed(session: Session, params: lsp.DidCloseTextDocumentParams) -> None:
    path = session.path_of(params.text_document.uri)
    session.project.close(path)
    session.reporter.changed(path)


def changed_on_disk(session: Session, params: lsp.DidChangeWatchedFilesParams) -> None:
    for change in params.changes:
        path = session.path_of(change.uri)
        if path not in session.project.texts:
            session.project.forget(path)
            session.reporter.changed(path)


def completion(session: Session, params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
    path, offset = session.point(params.text_document.uri, params.position)
    file = session.project.file(path)
    start, end, choices = complete(file, session.project.analysis(path).symbols, offset)
    span = session.range_of(Place(file.tokens.source, start, end))
    opening = file.tokens.source.text[start:end][:1]
    return [
        lsp.CompletionItem(
            text,
            kind=kind,
            sort_text=f"{position:06}",
            # Editors match against what has been typed, which may or may not start with a quote.
            filter_text=opening * (not opening.isalpha()) + text.strip('"[]'),
            text_edit=lsp.TextEdit(span, text),
        )
        for position, (text, kind) in enumerate(choices)
    ]


def hover(session: Session, params: lsp.HoverParams) -> lsp.Hover | None:
    path, offset = session.point(params.text_document.uri, params.position)
    found = navigation.occurrence_at(session.project, path, offset)
    file = session.project.file(path)
    if found is not None:
        place, text = found.place, describe(session.project.analysis(path), found.symbol, file.language)
    elif word := describe_word(file.tokens, offset, file.language):
        place, text = word
    else:
        return None
    return lsp.Hover(lsp.MarkupContent(lsp.MarkupKind.Markdown, text), session.range_of(place))


def definition(session: Session, params: lsp.DefinitionParams) -> list[lsp.Location]:
    places = navigation.definitions(
        session.project, *session.point(params.text_document.uri, params.position)
    )
    return list(map(session.location_of, places))


def references(session: Session, params: lsp.ReferenceParams) -> list[lsp.Location]:
    path, offset = session.point(params.text_document.uri, params.position)
    found = navigation.occurrence_at(session.project, path, offset)
    return [
        session.location_of(each.place)
        for each in (navigation.references(session.project, path, found.symbol) if found else [])
        if params.context.include_declaration or each.use != "declares"
    ]


@contextmanager
def _refusals(session: Session) -> Iterator[None]:
    try:
        yield
    except RuleError as error:
        raise JsonRpcException(
            session.worded(error.diagnostics[0].message), lsp.LSPErrorCodes.RequestFailed.value
        ) from None


def prepare_rename(session: Session, params: lsp.PrepareRenameParams) -> lsp.PrepareRenamePlaceholder:
    with _refusals(session):
        found = navigation.renamable(
            session.project, *session.point(params.text_document.uri, params.position)
        )
    name = found.symbol.word or found.symbol.attribute or found.symbol.function or ""
    return lsp.PrepareRenamePlaceholder(session.range_of(found.place), name)


def rename(session: Session, params: lsp.RenameParams) -> lsp.WorkspaceEdit:
    path, offset = session.point(params.text_document.uri, params.position)
    with _refusals(session):
        edits = navigation.rename(session.project, path, offset, params.new_name)
    changes: dict[str, list[lsp.TextEdit]] = {}
    for place, text in edits:
        location = session.location_of(place)
        changes.setdefault(location.uri, []).append(lsp.TextEdit(location.range, text))
    return lsp.WorkspaceEdit(changes)


def document_symbols(session: Session, params: lsp.DocumentSymbolParams) -> list[lsp.DocumentSymbol]:
    path = session.path_of(params.text_document.uri)
    return [
        lsp.DocumentSymbol(name, kind, span := session.range_of(place), span, detail)
        for name, detail, kind, place in outline(session.project.analysis(path), session.project.file(path))
    ]


def colours(session: Session, params: lsp.SemanticTokensParams) -> lsp.SemanticTokens:
    text = session.project.file(session.path_of(params.text_document.uri)).tokens.source.text
    return lsp.SemanticTokens(semantic_tokens(text, session.workspace.position_codec))


def formatting(session: Session, params: lsp.DocumentFormattingParams) -> list[lsp.TextEdit]:
    file = session.project.file(session.path_of(params.text_document.uri))
    source = file.tokens.source
    with _refusals(session):
        formatted = source.text if file.faults else format_text(source.text, source.name)
    whole = session.range_of(Place(source, 0, len(source.text)))
    return [] if formatted == source.text else [lsp.TextEdit(whole, formatted)]
