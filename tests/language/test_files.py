import os
import unicodedata

import pytest

import ruleengine
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.files import read_ruleset
from ruleengine.language.parser import MAX_INCLUDE_DEPTH, parse_ruleset

TEXT = 'TÉRMINO joven: "años con carné" < 2  # señal\nSI vehículo es camión ENTONCES prima = -5 PORQUE "sí"\n'
FROM_WORD = TEXT.replace(' "', " “").replace('"', "”").replace("-", "–").replace(" ", "\u00a0")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", [TEXT, TEXT.replace("\n", "\r\n"), TEXT.replace("\n", "\r"), FROM_WORD])
def test_files_as_people_save_them(tmp_path, text, encoding):
    (tmp_path / "a.rules").write_bytes(text.encode(encoding))
    assert read_ruleset(tmp_path / "a.rules") == parse_ruleset(TEXT)


def test_decomposed_accents():
    assert parse_ruleset(unicodedata.normalize("NFD", TEXT)) == parse_ruleset(TEXT)


@pytest.fixture
def folder(tmp_path):
    def write(**files):
        for name, text in files.items():
            path = tmp_path / f"{name.replace('_', '/')}.rules"
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)
        return tmp_path / "main.rules"

    return write


def concluded(rules):
    return [rule.conclusions[0].attribute.name for rule in rules.rules]


def test_includes_stand_in_their_place_and_count_once(folder):
    main = folder(
        main='SIEMPRE a INCLUIR "sub/one.rules" INCLUIR "two.rules" SIEMPRE d',
        sub_one='ALWAYS b INCLUDE "../two.rules"',
        two="SIEMPRE c",
    )
    read = []
    rules = read_ruleset(main, files_read=read)
    assert concluded(rules) == ["a", "b", "c", "d"]
    assert [path.name for path in read] == ["main.rules", "one.rules", "two.rules"]
    assert rules.rules[1].place.file.endswith("one.rules")
    assert concluded(read_ruleset(main, unsaved={read[2]: "SIEMPRE x"})) == ["a", "b", "x", "d"]


def test_faults_of_all_files_come_together_and_missing_files_are_listed(folder):
    read = []
    with pytest.raises(RuleError) as caught:
        read_ruleset(folder(main='INCLUIR "one.rules" INCLUIR "gone.rules"', one="SI a"), files_read=read)
    assert [os.path.basename(fault.place.file) for fault in caught.value.diagnostics] == [
        "one.rules",
        "main.rules",
    ]
    assert read[-1].name == "gone.rules"


def test_a_cycle_is_shown(folder):
    with pytest.raises(RuleError, match=r"main.rules → one.rules → main.rules"):
        read_ruleset(folder(main='INCLUIR "one.rules"', one='INCLUIR "./main.rules"'))


def test_the_depth_of_includes_is_limited(folder):
    chain = {f"f{n}": f'INCLUIR "f{n + 1}.rules"' for n in range(MAX_INCLUDE_DEPTH)}
    assert len(read_ruleset(folder(main='INCLUIR "f1.rules"', **chain, f16="SIEMPRE a"))) == 1
    with pytest.raises(RuleError, match="nested more than 16"):
        read_ruleset(folder(main='INCLUIR "f0.rules"'))


@pytest.mark.parametrize("name", ["pipe", ".", "a\\u0000b", "x" * 5000])
def test_only_files_are_included(folder, tmp_path, name):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(RuleError, match=r"main.rules:1:1"):
        read_ruleset(folder(main=f'INCLUIR "{name}"'))


def test_a_wrong_path_gets_a_hint(folder):
    main = folder(main="")
    with pytest.raises(RuleError, match=r"did you mean main.rules"):
        read_ruleset(main.with_name("mian.rules"))
    with pytest.raises(RuleError, match="holds data"):
        read_ruleset(main.with_name("datos.csv"))


@pytest.mark.parametrize("name", ["a.rules", "a.json", "a.YAML", "a.yml"])
def test_saving_and_loading(tmp_path, name):
    rules = parse_ruleset(TEXT)
    rules.save(tmp_path / name)
    assert read_ruleset(tmp_path / name) == rules
    assert ("ENTONCES" in (tmp_path / name).read_text(encoding="utf-8")) == (name == "a.rules")


def test_a_saved_empty_ruleset_opens(tmp_path):
    ruleengine.parse("").save(tmp_path / "none.rules")
    assert len(ruleengine.load(tmp_path / "none.rules")) == 0
