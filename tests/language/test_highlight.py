import json
import re

from hypothesis import given
from hypothesis import strategies as st
from pygments.token import Token

from editors import textmate
from ruleengine.language.highlight import RulesLexer
from ruleengine.language.manual import with_function_table


def pieces(text):
    return list(RulesLexer().get_tokens_unprocessed(text))


def test_words_are_coloured_as_they_are_read():
    found = [
        (style, text) for _, style, text in pieces("si y y dia(dia) > 1 entonces o es si # y") if text != " "
    ]
    assert [text for style, text in found if style is Token.Keyword] == ["si", "y", "entonces", "es"]
    assert [text for style, text in found if style is Token.Name] == ["y", "dia", "o", "si"]
    assert found[-1] == (Token.Comment.Single, "# y")


@given(
    st.lists(st.sampled_from(["SI", "no", " ", "\n", "#", '"', "(", "1,5"]) | st.text(max_size=2)).map(
        "".join
    )
)
def test_any_text_comes_out_whole(text):
    found = pieces(text)
    assert "".join(piece for _, _, piece in found) == text
    assert all(text.startswith(piece, offset) for offset, _, piece in found)


def test_phrases_paths_and_calls_are_coloured():
    found = {text: style for _, style, text in pieces("SI a.b es al menos suma(c) Y termina TERMINA EN x")}
    assert {found[word] for word in ("al", "menos", "TERMINA", "EN")} == {Token.Keyword}
    assert {found[word] for word in ("a.b", "termina", "c")} == {Token.Name}
    assert found["suma"] is Token.Name.Builtin


def test_the_manual_lists_the_functions_of_the_registry():
    page = (textmate.TARGET.parents[2] / "docs" / "language.md").read_text(encoding="utf-8")
    assert "`redondear(x[, digits])`" in page
    assert page == with_function_table(page), "run: python -m ruleengine.language.manual docs/language.md"


def test_the_patterns_of_vs_code_are_those_of_the_grammar():
    kept = textmate.TARGET.read_text(encoding="utf-8")
    assert kept == textmate.textmate_grammar(), "run: python editors/textmate.py"
    patterns = {each["name"]: each["match"] for each in json.loads(kept)["patterns"]}
    assert re.findall(patterns["keyword.control.rules"], "Término nota sitio THEN") == ["Término", "THEN"]
