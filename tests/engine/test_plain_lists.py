"""Lists that rules make of plain values."""

import polars as pl
import pytest

from ruleengine import Engine, RuleError, load, parse
from ruleengine.export import export

CHARGES = """
CADA pago EN pagos
CADA cargo EN cargos
SI pago > 10 ENTONCES NUEVO cargo(pago * 2%)
SI urgente ENTONCES NUEVO cargo(1)
SIEMPRE total = suma(cargo)
"""
CASES = [{"pagos": [50, 5, 50], "urgente": True}, {"pagos": [], "urgente": False}]
EXPECTED = [{"cargos": [1, 1, 1], "total": 3}, {"total": 0}]


def test_a_record_gets_the_values_with_their_repeats():
    engine = Engine(parse(CHARGES))
    for _ in range(20):  # Later runs use generated code.
        assert [engine.run(case).conclusions for case in CASES] == EXPECTED
    assert "cargo" in str(engine.run(CASES[0]).why("cargos"))


def test_a_table_and_the_python_export_give_the_same():
    rules, frame, module = parse(CHARGES), pl.DataFrame(CASES), {}
    assert Engine(rules).run_table(frame)["cargos"].to_list() == [[1, 1, 1], None]
    assert Engine(rules).run_table(frame.to_pandas())["cargos"].to_list() == [[1, 1, 1], None]
    exec(export(rules, "python"), module)
    assert list(map(module["decide"], CASES)) == EXPECTED


@pytest.mark.parametrize("ending", ["rules", "json"])
def test_they_are_saved_and_tested(ending, tmp_path, cli):
    rules, path = parse(CHARGES + 'CADA nota EN notas SIEMPRE NUEVO nota("a b")'), tmp_path / f"r.{ending}"
    rules.save(path)
    assert load(path) == rules
    for charges, status in (("[1, 1]", 0), ("[1, 2]", 1)):
        cases = tmp_path / "cases.yaml"
        cases.write_text(f"- given: {{pagos: [50], urgente: true}}\n  expected: {{cargos: {charges}}}\n")
        assert cli("test", path, cases)[0] == status


@pytest.mark.parametrize("more", ["SIEMPRE NUEVO cargo(tipo = 1)", "SIEMPRE cargo.iva = cargo * 21%"])
def test_a_plain_value_has_no_attributes(more):
    with pytest.raises(RuleError, match="is a plain value"):
        Engine(parse(CHARGES + more))
