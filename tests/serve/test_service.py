import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import pytest

pytestmark = pytest.mark.xdist_group("service")

POLICY = """
ATRIBUTO edad: entero ENTRE 18 Y 110
ATRIBUTO uso: (particular, profesional)
REGLA joven: SI edad < 25 ENTONCES riesgo es alto AND revisión = 2024-01-31
POR DEFECTO riesgo es bajo
SI uso es profesional ENTONCES recargo
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    (folder / "policy.rules").write_text(POLICY, encoding="utf-8")
    return folder


@pytest.fixture(scope="module")
def client(serve, folder):
    return serve(folder / "policy.rules", "--log", folder / "log.jsonl")


def eventually(check):
    deadline = time.monotonic() + 30
    while not check():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_one_record_and_a_list(client):
    answer = client.post("/run", json={"edad": 22}).json()
    assert answer == {
        "conclusions": {"riesgo": "alto", "revisión": "2024-01-31"},
        "fired": ["joven"],
        "undecided": {"recargo": ["uso"]},
        "ruleset": client.get("/health").json()["ruleset"],
    }
    for count in (0, 1, 3000):
        assert client.post("/run", json=[{"edad": 22}] * count).json() == [answer] * count


@pytest.mark.parametrize(
    ("body", "attribute", "cause"),
    [
        ('{"edad": "veinte"}', "edad", "not a number"),
        ('{"edad": 1e999}', "edad", "not a finite number"),
        ('{"edad": [22]}', "edad", "not a number"),
        ('{"edda": 22}', "edad", "edda"),
        ('{"edad": 22, "edad": 50}', "edad", "twice"),
        ('{"uso": "\\ud800"}', "uso", "declared values"),
        ('[{"edad": 22}, {"edad": 5}]', "edad", "between 18 and 110"),
        ("22", None, "JSON object"),
        ('{"edad": 2', None, "not JSON"),
        pytest.param("[" * 100_000, None, "too deeply", id="deep"),
    ],
)
def test_bad_facts_get_the_attribute_and_the_cause(client, body, attribute, cause):
    response = client.post("/run", content=body)
    (fault,) = response.json()["detail"]
    assert (response.status_code, fault.get("attribute")) == (422, attribute)
    assert cause in fault["message"]


def test_a_large_body_is_refused_before_it_is_sent(client):
    with socket.create_connection((client.base_url.host, client.base_url.port)) as connection:
        connection.sendall(b"POST /run HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9000000\r\n\r\n")
        assert connection.recv(100).startswith(b"HTTP/1.1 413")
    assert client.post("/run", content=iter([b" " * 1_000_000] * 9)).status_code == 413


def test_other_host_names_and_other_sites_are_refused(client):
    assert client.get("/rules", headers={"Host": "rules.example"}).status_code == 400
    assert client.get("/rules", headers={"Host": "localhost:1"}).status_code == 200
    assert client.post("/run", json={}, headers={"Origin": "http://rules.example"}).status_code == 403


def test_another_address_needs_a_token(cli, folder, monkeypatch):
    monkeypatch.delenv("RULEENGINE_TOKEN", raising=False)
    status, _, err = cli("serve", folder / "policy.rules", "--host", "0.0.0.0")
    assert status == 2
    assert "needs a token" in err


def test_a_token_guards_all_but_the_empty_page(serve, folder):
    guarded = serve(folder / "policy.rules", "--token", "s3cret")
    assert guarded.get("/").status_code == 200
    for path in ("/rules", "/health", "/openapi.json"):
        assert guarded.get(path).status_code == 401
        assert guarded.get(path, headers={"Authorization": "Bearer s3cre"}).status_code == 401
        assert guarded.get(path, headers={"Authorization": "Bearer s3cret"}).status_code == 200


def test_explain_and_how_to(client):
    answer = client.post("/explain?why_not=riesgo=alto&lang=en", json={"edad": 40}).json()
    assert "edad is 40 (the rule asks for less than 25)" in answer["explanation"]["text"]
    assert answer["rules"] == {"joven": "failed", "R2": "fired", "R3": "in doubt"}
    question = {"facts": {"edad": 22, "uso": "particular"}, "goal": {"riesgo": "bajo"}}
    assert client.post("/how-to", json=question).json()["changes"] == {"edad": 25}
    assert client.post("/how-to", json=question | {"fixed": ["edad"]}).json()["changes"] is None


def test_the_schema_comes_from_the_attributes(client):
    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    facts = jsonschema.Draft202012Validator(schemas["Facts"])
    for record in (
        {"edad": 18, "uso": "particular"},
        {"edad": None},
        {"edad": 17},
        {"edad": 20.5},
        {"uso": "x"},
    ):
        response = client.post("/run", json=record)
        assert facts.is_valid(record) == response.is_success
        assert (
            jsonschema.Draft202012Validator(schemas["Decision"]).is_valid(response.json())
            == response.is_success
        )


def test_draft_rules_read_no_file(client, folder):
    response = client.post("/page/rules", json={"draft": f'INCLUIR "{folder / "policy.rules"}"'})
    assert response.status_code == 422
    assert "joven" not in response.text


def test_a_logged_decision_can_be_explained(client, folder, cli):
    client.post("/run", json=[{"edad": 50}, {"edad": 21}])
    log = folder / "log.jsonl"
    lines = log.read_text(encoding="utf-8").splitlines()
    assert (json.loads(lines[-1])["facts"], log.stat().st_mode & 0o777) == ({"edad": 21}, 0o600)
    assert "edad es 21" in cli("explain", folder / "policy.rules", log, "--row", len(lines))[1]
    (folder / "other.rules").write_text(POLICY.replace("25", "20"), encoding="utf-8")
    status, _, err = cli("explain", folder / "other.rules", log, "--row", len(lines))
    assert (status, "--any-ruleset" in err) == (2, True)
    assert (
        "riesgo es bajo"
        in cli("explain", folder / "other.rules", log, "--row", len(lines), "--any-ruleset")[1]
    )


def test_edits_take_effect_and_broken_ones_do_not(serve, tmp_path):
    main, included = tmp_path / "main.rules", tmp_path / "part.rules"
    main.write_text('INCLUIR "part.rules" SIEMPRE total = base * 2')
    included.write_text("SIEMPRE base = 1")
    client = serve(main)

    def total():
        return client.post("/run", json={}).json()["conclusions"].get("total")

    included.write_text("SIEMPRE base = 2")
    eventually(lambda: total() == 4)
    for file, text, words in (
        (included, "SIEMPRE base =", "part.rules:1"),
        (included, "", "empty"),
        (main, "", "no rules"),
    ):
        file.write_text(text)
        eventually(lambda words=words: words in (client.get("/health").json()["error"] or ""))
        assert total() == 4
    main.write_text('INCLUIR "later.rules" SIEMPRE total = base * 2')
    eventually(lambda: "later.rules" in client.get("/health").json()["error"])
    (tmp_path / "later.rules").write_text("SIEMPRE base = 3")
    eventually(lambda: total() == 6)
    assert client.get("/health").json()["status"] == "ok"
    client.process.terminate()
    assert "the edit is broken" in client.process.stderr.read()


def test_slow_work_is_stopped_while_decisions_go_on(serve, folder):
    hurried = serve(folder / "policy.rules", "--time-limit", "0.001")
    upload = hurried.upload("a.csv", b"edad,uso\n" + b"30,particular\n" * 200_000)
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(hurried.post, "/page/table", json=upload)
        assert hurried.post("/run", json={"edad": 30}).status_code == 200
        assert slow.result().status_code == 504
    assert hurried.post("/run", json=[{}] * 100_000).status_code == 504


def test_the_log_holds_only_what_rules_read_and_the_keys(serve, folder, tmp_path):
    client = serve(folder / "policy.rules", "--log", tmp_path / "log.jsonl", "--key", "pedido")
    client.post("/run", json={"Edad": 22, "dni": "12345678Z", "Pedido": "A-1", "riesgo": "secreto"})
    assert json.loads((tmp_path / "log.jsonl").read_text("utf-8"))["facts"] == {"Edad": 22, "Pedido": "A-1"}


def test_a_download_keeps_inert_text_inert(client):
    upload = client.upload("d.json", b'[{"edad": 22, "uso": "particular", "nota": "=1+1"}]')
    assert b"22,particular,'=1+1," in client.post("/page/download", json=upload).content


def test_answers_do_not_wait_for_an_acknowledgement(cli, folder, monkeypatch):
    delays = []

    def accept_one(server, listeners):
        with (
            listeners[0] as listener,
            socket.create_connection(listener.getsockname()),
            listener.accept()[0] as served,
        ):
            delays.append(not served.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY))

    monkeypatch.setattr("uvicorn.Server.run", accept_one)
    cli("serve", folder / "policy.rules", "--port", "0")
    assert delays == [False]


def test_an_edit_goes_live_only_through_the_gate(serve, tmp_path, cli):
    rules, cases = tmp_path / "p.rules", tmp_path / "p.test.yaml"
    good = "SI edad < 27 ENTONCES riesgo es alto\nPOR DEFECTO riesgo es bajo\nSI riesgo es alto ENTONCES recargo\n"
    rules.write_text(good)
    cases.write_text("- {name: adulto, given: {edad: 40}, expected: {riesgo: bajo}}")
    client = serve(rules)
    for text, words in (
        (good + "SI edad > 90 ENTONCES riesgo es atlo\n", "likely typo"),
        (good[: good.index("SI riesgo")], "half-written"),
        (good.replace("27", "270"), "“adulto” fails"),
    ):
        rules.write_text(text)
        eventually(lambda words=words: words in (client.get("/health").json()["error"] or ""))
        assert words in client.get("/health").json()["objections"][0]["message"]
        assert client.post("/run", json={"edad": 95}).json()["conclusions"] == {"riesgo": "bajo"}
    status, _, err = cli("serve", rules, "--port", 0)
    assert (status, "--no-gate" in err) == (2, True)
    cases.write_text("- {given: {edad: 40}, expected: {riesgo: alto}}")
    eventually(lambda: client.get("/health").json()["status"] == "ok")
    assert client.post("/run", json={"edad": 95}).json()["conclusions"]["riesgo"] == "alto"


def test_answered_decisions_outlive_a_crash_and_an_edit(serve, tmp_path, cli):
    rules, log = tmp_path / "p.rules", tmp_path / "log.jsonl"
    rules.write_text(POLICY, "utf-8")
    client = serve(rules, "--log", log, "--key", "póliza")
    with ThreadPoolExecutor(8) as pool:
        assert all(
            pool.map(lambda n: client.post("/run", json={"póliza": n, "edad": 22}).is_success, range(60))
        )
    rules.write_text(POLICY.replace("25", "20"), "utf-8")
    eventually(lambda: client.post("/explain", json={"edad": 22}).json()["conclusions"]["riesgo"] == "bajo")
    upload = client.upload("a.csv", "póliza,edad,uso,dni\nA,19,,1\nB,50,profesional,2\n".encode())
    for topic, question in (
        ("explain", {"typed": {"edad": "23"}}),
        ("explain", {"typed": {"edad": ""}}),
        ("explain", {"typed": {"edad": "24"}, "draft": POLICY}),
        ("table", upload),
        ("download", upload),
    ):
        assert client.post(f"/page/{topic}", json=question).is_success
    assert client.post("/page/table", json=upload, headers={"Accept-Language": "es"}).is_success
    client.process.kill()
    rules.unlink()
    entries = list(map(json.loads, log.read_text("utf-8").splitlines()))
    assert sorted(entry["facts"]["póliza"] for entry in entries[:60]) == list(range(60))
    assert [(entry["via"], entry["facts"]) for entry in entries[60:]] == [
        ("page", {"edad": 23}),
        ("page", {"póliza": "A", "edad": 19, "uso": None}),
        ("page", {"póliza": "B", "edad": 50, "uso": "profesional"}),
    ]
    assert "(menos de 25)" in cli("explain", log, "--where", "póliza=7")[1]
    assert "(menos de 20)" in cli("explain", log, "--where", "póliza=A")[1]
    assert "riesgo es bajo" in cli("explain", log, "--where", "póliza=B")[1]


def test_an_interview_is_one_call_a_turn_and_its_end_is_logged(client, folder):
    question = client.post("/ask", json={"goal": "riesgo"}).json()["question"]
    assert (question["name"], question["text"], question["bounds"]) == ("edad", "¿edad?", [18, 110])
    answer = client.post("/ask", json={"facts": {"edad": 19}, "goal": ["riesgo"]}).json()
    assert (answer["question"], answer["conclusions"]["riesgo"]) == (None, "alto")
    assert "edad es 19" in answer["explanation"]["text"]
    assert json.loads((folder / "log.jsonl").read_text("utf-8").splitlines()[-1])["via"] == "ask"


def test_the_log_holds_only_what_rules_read_of_nested_facts():
    from ruleengine import Engine, parse
    from ruleengine.serve.log import lines_for

    engine = Engine(parse("SI cliente.tipo es vip ENTONCES gratis"))
    facts = {"Cliente": {"tipo": "vip", "dni": "1Z", "id": 7}, "nota": {"tipo": 1}}
    line = json.loads(lines_for(engine, ["cliente.id"], [(facts, {})]))
    assert line["facts"] == {"Cliente": {"tipo": "vip", "id": 7}}
