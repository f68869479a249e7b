"""The server, through a real client. One server serves all these tests, each in a folder of its own."""

import asyncio
import sys

import pytest
import pytest_asyncio
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException
from pytest_lsp import client_capabilities, make_test_lsp_client

pytestmark = pytest.mark.asyncio(loop_scope="module")

POLICY = """\
ATRIBUTO edad: entero ENTRE 18 Y 110
ATRIBUTO uso: (particular, "de empresa")
TERMINO joven: edad < 25
JERARQUIA moto: (vespa, custom)
REGLA novel: SI Edad es joven AND tipo es moto ENTONCES riesgo es alto
SI "😀 años" > 1 AND tope = [edad] ENTONCES riesgo es bajo
SI riesgo es alto ENTONCES prima = 400 + edad * 1.5
"""


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def client():
    client = make_test_lsp_client()
    await client.start_io(sys.executable, "-m", "ruleengine", "lsp")
    client.answer = await client.initialize_session(
        lsp.InitializeParams(client_capabilities("visual-studio-code"))
    )
    yield client
    await client.shutdown_session()
    await client.stop()
    assert client._server.returncode == 0


def units(text):
    return len(text.encode("utf-16-le")) // 2


class Document:
    def __init__(self, client, uri, text):
        self.client, self.uri, self.text, self.version = client, uri, text, 1
        self.id = lsp.TextDocumentIdentifier(uri)
        client.text_document_did_open(
            lsp.DidOpenTextDocumentParams(lsp.TextDocumentItem(uri, "rules", 1, text))
        )

    def edit(self, text):
        self.text, self.version = text, self.version + 1
        self.client.diagnostics.pop(self.uri, None)
        self.client.text_document_did_change(
            lsp.DidChangeTextDocumentParams(
                lsp.VersionedTextDocumentIdentifier(self.version, self.uri),
                [lsp.TextDocumentContentChangeWholeDocument(text)],
            )
        )

    def after(self, prefix):
        lines = self.text[: self.text.index(prefix) + len(prefix)].split("\n")
        return {"text_document": self.id, "position": lsp.Position(len(lines) - 1, units(lines[-1]))}

    async def diagnostics(self):
        async with asyncio.timeout(60):
            while self.uri not in self.client.diagnostics:
                await asyncio.sleep(0.005)
        return list(self.client.diagnostics.pop(self.uri))

    async def rename(self, prefix, name):
        params = lsp.RenameParams(**self.after(prefix), new_name=name)
        return (await self.client.text_document_rename_async(params)).changes


def cut(text, span):
    """The text before, in and after a range that counts in UTF-16."""
    lines = text.split("\n")
    start, end = (
        2 * (sum(units(line) + 1 for line in lines[: point.line]) + point.character)
        for point in (span.start, span.end)
    )
    data = text.encode("utf-16-le")
    return [part.decode("utf-16-le") for part in (data[:start], data[start:end], data[end:])]


def applied(text, edits):
    for edit in sorted(edits, key=lambda edit: edit.range.start, reverse=True):
        before, _, after = cut(text, edit.range)
        text = before + edit.new_text + after
    return text


@pytest.fixture
def write(client, tmp_path):
    opened = []

    def open_document(text, name="policy.rules"):
        (tmp_path / name).write_bytes(text.encode())
        opened.append(Document(client, (tmp_path / name).as_uri(), text))
        return opened[-1]

    yield open_document
    for document in opened:
        client.text_document_did_close(lsp.DidCloseTextDocumentParams(document.id))


async def test_mistakes_show_as_they_are_typed_and_go_when_fixed(write):
    document = write('SI "😀" > 1 ENTONCE b\r\nSI a > 1,5 ENTONCES b\r\n')
    found = await document.diagnostics()
    assert [cut(document.text, each.range)[1] for each in found] == ["ENTONCE", "1,5"]
    assert "did you mean ENTONCES?" in found[0].message
    document.edit(POLICY + "SI uso es partcular ENTONCES x")
    assert [cut(document.text, each.range)[1] for each in await document.diagnostics()] == ["partcular"]
    document.edit(POLICY)
    assert await document.diagnostics() == []


async def test_a_text_that_was_never_saved(client):
    document = Document(client, "untitled:Untitled-1", 'INCLUIR "a.rules"\nSI a ENTONCES')
    assert sorted(each.range.start.line for each in await document.diagnostics()) == [0, 1]


async def test_findings_come_on_save_and_go_with_the_next_edit(client, write):
    document = write("SI a > 1 ENTONCES b\nSI a > 5 AND a < 2 ENTONCES c\n")
    assert await document.diagnostics() == []
    client.text_document_did_save(lsp.DidSaveTextDocumentParams(document.id))
    (finding,) = await document.diagnostics()
    assert (finding.data["kind"], finding.range.start.line) == ("impossible", 1)
    assert finding.severity == lsp.DiagnosticSeverity.Warning
    document.edit("SI a > 1 ENTONCES b\n")
    assert await document.diagnostics() == []


@pytest.mark.parametrize(
    ("typed", "offered", "withheld"),
    [
        ("", ["SI", "POR DEFECTO", "ATRIBUTO"], ["edad", "ENTONCES"]),
        ("SI ", ["edad", '"😀 años"', "NO", "redondear"], ["ENTONCES", "particular"]),
        ("SI ed", ["edad"], ["ed"]),
        ("SI edad > 3 ENT", ["ENTONCES", "AND"], ["edad", "SI"]),
        ("SI dia ", ["es", "ENTONCES"], ["edad"]),
        ("SI uso no es ", ["particular", '"de empresa"', "desconocido"], ["alto", "edad"]),
        ("SI uso EN (particular, ", ['"de empresa"'], ["edad"]),
        ('SI uso es "de', ['"de empresa"'], ["alto"]),
        ("SI edad es ", ["joven"], ["alto"]),
        ("SI a\nENTONCES riesgo es al", ["alto", "bajo"], ["al"]),
        ("SI tope = ", ["[edad]"], ["edad"]),
        ("ESTRATEGIA ", ["orden", "voto"], ["edad"]),
        ("ATRIBUTO b: ", ["entero"], ["edad"]),
        ("SI a # ", [], ["ENTONCES"]),
    ],
)
async def test_completion_offers_what_can_stand_there(client, write, typed, offered, withheld):
    document = write(POLICY + typed)
    items = await client.text_document_completion_async(lsp.CompletionParams(**document.after(document.text)))
    labels = {item.label for item in items}
    assert labels >= set(offered)
    assert labels.isdisjoint(withheld)


async def test_completion_replaces_the_word_in_the_file_s_language(client, write):
    document = write('IF "net pay" > 1 THEN a\nIF ne > 2 THEN b')
    items = await client.text_document_completion_async(lsp.CompletionParams(**document.after("\nIF ne")))
    by_label = {item.label: item for item in items}
    assert applied(document.text, [by_label['"net pay"'].text_edit]).endswith('IF "net pay" > 2 THEN b')
    assert "NOT" in by_label


async def test_hover_shows_the_kind_and_who_concludes_and_reads(client, write):
    document = write(POLICY)

    async def hover(prefix):
        found = await client.text_document_hover_async(lsp.HoverParams(**document.after(prefix)))
        return found and found.contents.value.split("\n\n")

    assert await hover("SI ries") == ["`riesgo`: text", "Concluded by `novel`, `R2`", "Read by `R3`"]
    assert (await hover("SI Ed"))[:2] == ["`edad`: integer", "`ATRIBUTO edad: entero ENTRE 18 Y 110`"]
    assert "`TERMINO joven: edad < 25`" in await hover("es jov")
    assert await hover("ENTON") is None


@pytest.mark.parametrize(
    ("prefix", "lines"), [("[ed", [0]), ("es jov", [2]), ("es mo", [3]), ("SI ries", [4, 5])]
)
async def test_definition(client, write, prefix, lines):
    found = await client.text_document_definition_async(lsp.DefinitionParams(**write(POLICY).after(prefix)))
    assert [each.range.start.line for each in found] == lines


async def test_references_ignore_letter_case(client, write):
    params = lsp.ReferenceParams(lsp.ReferenceContext(False), **write(POLICY).after("[ed"))
    found = await client.text_document_references_async(params)
    assert [cut(POLICY, each.range)[1] for each in found] == ["edad", "Edad", "[edad]", "edad"]


async def test_rename_quotes_the_name_as_each_place_needs(write):
    document = write(POLICY)
    renamed = applied(POLICY, (await document.rename("SI Ed", "edad real"))[document.uri])
    expected = (
        POLICY.replace("Edad", "edad").replace(" edad", ' "edad real"').replace("[edad]", "[edad real]")
    )
    assert renamed == expected
    assert applied(POLICY, (await document.rename("es jov", "novato"))[document.uri]) == POLICY.replace(
        "joven", "novato"
    )


async def test_rename_refuses_what_would_change_the_meaning(write):
    document = write(POLICY)
    for prefix, name, reason in (("SI Ed", "PRIMA", "in use"), ("es al", "x", "only attributes")):
        with pytest.raises(JsonRpcException, match=reason):
            await document.rename(prefix, name)
    document.edit(POLICY + "SI edad >")
    with pytest.raises(JsonRpcException, match="fix the errors"):
        await document.rename("SI Ed", "x")


async def test_included_files_are_one_ruleset(client, write, tmp_path):
    other = tmp_path / "other.rules"
    other.write_text('INCLUIR "part.rules"\nTERMINO joven: edad < 30\n')
    (tmp_path / "unrelated.rules").write_text("SI edad > 1 ENTONCES z")
    part = write("SI edad es joven AND edad > 3 ENTONCES a\n", "part.rules")
    assert await part.diagnostics() == []
    main = write('TERMINO joven: edad < 25\nINCLUIR "part.rules"\n')
    assert set(await main.rename("joven: ed", "age")) == {main.uri, part.uri, other.as_uri()}
    (target,) = await client.text_document_definition_async(lsp.DefinitionParams(**main.after('"pa')))
    assert target.uri == part.uri
    part.edit("SI edad > ENTONCES a")
    assert len(await part.diagnostics()) == 1


async def test_rename_sees_an_included_file_as_it_is_now(write, tmp_path):
    part = tmp_path / "part.rules"
    part.write_text("SI edad > 1 ENTONCES a")
    main = write('INCLUIR "part.rules" SI edad > 2 ENTONCES b')
    await main.diagnostics()
    part.write_text(text := "# moved\nSI edad > 1 ENTONCES a")
    assert applied(text, (await main.rename("SI ed", "age"))[part.as_uri()]) == text.replace("edad", "age")


async def test_outline_survives_a_mistake(client, write):
    document = write(POLICY + "SI (")
    found = await client.text_document_document_symbol_async(lsp.DocumentSymbolParams(document.id))
    assert [(each.name, each.detail) for each in found][3:6] == [
        ("JERARQUIA moto", "(vespa, custom)"),
        ("novel", "riesgo es alto"),
        ("R2", "riesgo es bajo"),
    ]


async def test_formatting(client, write):
    document = write("si a>1   entonces b # 😀")
    params = lsp.DocumentFormattingParams(document.id, lsp.FormattingOptions(2, True))
    edits = await client.text_document_formatting_async(params)
    assert applied(document.text, edits) == "SI a > 1 ENTONCES b  # 😀\n"


async def test_colours_tell_names_from_keywords(client, write):
    document = write('si "😀" y y\n  entonces o # si')
    found = await client.text_document_semantic_tokens_full_async(lsp.SemanticTokensParams(document.id))
    names = client.answer.capabilities.semantic_tokens_provider.legend.token_types
    assert [(*found.data[at : at + 3], names[found.data[at + 3]]) for at in range(0, len(found.data), 5)] == [
        (0, 0, 2, "keyword"),
        (0, 3, 4, "string"),
        (0, 5, 1, "keyword"),
        (0, 2, 1, "variable"),
        (1, 2, 8, "keyword"),
        (0, 9, 1, "variable"),
        (0, 2, 4, "comment"),
    ]


async def test_an_editor_is_answered_in_its_own_language(tmp_path):
    client = make_test_lsp_client()
    await client.start_io(sys.executable, "-m", "ruleengine", "lsp")
    try:
        await client.initialize_session(
            lsp.InitializeParams(client_capabilities("visual-studio-code"), locale="es")
        )
        document = Document(client, (tmp_path / "a.rules").as_uri(), "SI a ENTONCES")
        (fault,) = await document.diagnostics()
        assert fault.message.startswith("se esperaba") and fault.code.startswith("RE")
        document.edit("SI a > 5 AND a < 2 ENTONCES c\n")
        assert await document.diagnostics() == []
        client.text_document_did_save(lsp.DidSaveTextDocumentParams(document.id))
        (finding,) = await document.diagnostics()
        assert "no puede cumplirse nunca\nsugerencia: " in finding.message and finding.code.startswith("RE")
    finally:
        await client.shutdown_session()
        await client.stop()
