"""`fmt` and `import` on files other than plain rules."""

import pytest

from ruleengine import Engine, load
from ruleengine.language.parser import parse_ruleset

MISLEADING = """
TABLA tramo:
| desde | cuota |
| 0     | 5     |

REGLA "nº #1": SI fumador es cierto Y edad >= tramo.desde ENTONCES recargo = tramo.cuota
"""


@pytest.mark.parametrize("name", ["r.json", "r.yaml"])
def test_stored_rules_are_upgraded_in_place(cli, tmp_path, name):
    parse_ruleset(MISLEADING).save(path := tmp_path / name)
    assert "fmt --upgrade" in cli("run", path, "fumador=cierto", "edad=3")[2]
    assert cli("fmt", "--upgrade", "--check", path)[0] == 1
    assert cli("fmt", "--upgrade", path)[0] == 0
    assert Engine(load(path)).run({"fumador": "cierto", "edad": 3}).conclusions == {"recargo": 5}
    assert cli("fmt", "--upgrade", "--check", path)[0] == 0
    assert "only rules written as text" in cli("fmt", path)[2]


def test_an_upgrade_never_drops_comments(cli, tmp_path):
    parse_ruleset(MISLEADING).save(path := tmp_path / "r.yaml")
    path.write_bytes(content := b"# Approved in March\n" + path.read_bytes())
    status, _, err = cli("fmt", "--upgrade", path)
    assert (status, "comments" in err, path.read_bytes()) == (2, True, content)


def test_a_decision_table_has_no_marks_for_missing_data(cli, tmp_path):
    (path := tmp_path / "t.csv").write_text("age,risk\n< 25,high\n999,low\n")
    status, out, err = cli("import", path, "--missing", "999")
    assert (status, out, "--missing is for data" in err) == (2, "", True)
    assert "--missing" not in cli("import", "--help")[1]
