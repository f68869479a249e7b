import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from ruleengine.language import ast, stored, stored_writer
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.files import read_ruleset
from ruleengine.language.parser import parse_ruleset

FIXTURES = Path(__file__).parent / "fixtures"
EVERYTHING = read_ruleset(FIXTURES / "everything.rules")


@pytest.mark.parametrize("name", ["version1.json", "version1.yaml"])
def test_files_of_version_1_keep_opening(name):
    assert read_ruleset(FIXTURES / name) == EVERYTHING


def test_other_readers_see_the_same_document_and_the_schema_accepts_it():
    document = json.loads(stored_writer.to_json(EVERYTHING))
    assert yaml.safe_load(stored_writer.to_yaml(EVERYTHING)) == document
    jsonschema.validate(document, stored.json_schema())
    document["rules"][0]["if"]["all"][0]["operator"] = "~"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document, stored.json_schema())


def test_the_language_is_kept():
    assert stored.from_yaml(stored_writer.to_yaml(parse_ruleset("IF a THEN b"))).language == "en"


def rule_with(value):
    return f"version: 1\nrules:\n  - then: [{{attribute: a, value: {value}}}]\n"


@pytest.mark.parametrize("word", ["no", "Y", "010", "1:30", "0x1F"])
def test_yaml_written_by_hand_guesses_no_types(word):
    assert stored.from_yaml(rule_with(word)).rules[0].conclusions[0].value == ast.Text(word)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a: &x [1, 1]\nb: [*x, *x]", "no YAML aliases"),
        (rule_with("!!python/name:os.getcwd ''"), "aliases or tags"),
        ("ñ: [1\nb: 2", "<yaml>:2:2: this is not valid YAML"),
        ("[" * 500 + "]" * 500, "nested more than"),
        ("edad: 22", "not a stored ruleset"),
        ("", "not a stored ruleset"),
        ("version: 3", "upgrade"),
        ("version: 1\nrules: []\nrules: []", "given twice"),
        ("version: 1\nrules: [{than: []}]", "rules[0].than: there is no such key"),
        (rule_with("[1]"), "rules[0].then[0].value: this is not a value"),
        (rule_with("9007199254740993"), "cannot be held exactly"),
        (rule_with("1e999"), "cannot be held exactly"),
        (rule_with('{date: "2024-02-30"}'), "rules[0].then[0].value.date"),
        (rule_with('{operands: [1, 2, 3], operators: ["+", "*"]}'), "operators must be"),
        (rule_with("{negate: b}"), 'the text "b" stands where'),
        (rule_with("3, operator: bare"), "true or false"),
    ],
)
def test_bad_yaml_is_refused_with_its_cause(text, words):
    with pytest.raises(RuleError) as caught:
        stored.from_yaml(text)
    assert words in str(caught.value)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"version": 1,\n "rules": [}', "<json>:2:12: this is not valid JSON"),
        ("[" * 100_000, "nested more than"),
        ("[" * 200 + "]" * 200, "nested more than"),
        ("1" * 5000, "too many digits"),
        ('{"version": 1, "rules": [{"then": [{"attribute": "a", "value": NaN}]}]}', "cannot be held"),
        ('{"version": 1, "rules": [{"then": [{"attribute": "\\ud800", "value": 1}]}]}', "<json>"),
    ],
)
def test_bad_json_is_refused_with_its_cause(text, words):
    with pytest.raises(RuleError) as caught:
        stored.from_json(text)
    assert words in str(caught.value)
