import json
import shutil
from pathlib import Path

import jsonschema
import pytest

from ruleengine import Engine, load
from ruleengine.data.cells import plain_value

RULESETS = Path(__file__).parents[2] / "rulesets"


@pytest.mark.parametrize(
    ("name", "items", "key"), [("pedido", "líneas", "cantidad"), ("card", "payments", "amount")]
)
def test_nested_cases_are_decided_logged_and_described(serve, cli, tmp_path, name, items, key):
    for file in (f"{name}.rules", "productos.csv"):
        shutil.copy(RULESETS / file, tmp_path)
    rules, log = tmp_path / f"{name}.rules", tmp_path / "log.jsonl"
    client, cases = serve(rules, "--log", log), json.loads((RULESETS / f"{name}.json").read_text())
    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    facts, decision = (jsonschema.Draft202012Validator(schemas[each]) for each in ("Facts", "Decision"))
    for case, answer in zip(cases, client.post("/run", json=cases).json(), strict=True):
        assert answer["conclusions"] == plain_value(Engine(load(rules)).run(case).conclusions)
        facts.validate(case)
        decision.validate(answer)
        described = schemas["Decision"]["properties"]["conclusions"]["properties"]
        assert answer["conclusions"].keys() <= described.keys()
        assert answer["conclusions"][items][0].keys() <= described[items]["items"]["properties"].keys()
    bad = cases[0] | {items: [cases[0][items][0] | {key: -1}]}
    refused = client.post("/run", json=bad)
    assert (refused.status_code, facts.is_valid(bad)) == (422, False)
    assert f"{items}[1].{key}" in refused.json()["detail"][0]["message"]
    told = client.post("/explain", json=cases[1]).json()["explanation"]["text"]
    assert cli("explain", log, "--row", 2)[1].strip() == told.strip()
    assert f"of {len(cases)} rows" in cli("diff", rules, rules, "--data", log)[2]
