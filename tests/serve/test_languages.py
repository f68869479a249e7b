import pytest


@pytest.fixture(scope="module")
def client(serve, tmp_path_factory):
    rules = tmp_path_factory.mktemp("languages") / "a.rules"
    rules.write_text("SI edad < 25 ENTONCES joven\n")
    return serve(rules)


@pytest.mark.parametrize(
    ("query", "accepted", "words"),
    [
        ("", "", "is not a number"),
        ("", "es-ES,es;q=0.9,en;q=0.8", "no es un número"),
        ("", "fr, en;q=0.4, es;q=0.7", "no es un número"),
        ("", "es;q=0, *", "is not a number"),
        ("?lang=en", "es", "is not a number"),
        ("?lang=es", "en", "no es un número"),
    ],
)
def test_each_request_has_its_own_language(client, query, accepted, words):
    answer = client.post(f"/run{query}", json={"edad": "x"}, headers={"Accept-Language": accepted})
    (fault,) = answer.json()["detail"]
    assert words in fault["message"] and fault["code"] == "RE1532"


def test_work_in_another_process_is_worded_alike(client):
    question = {"facts": {"edad": 30}, "goal": {"nada": 1}}
    (fault,) = client.post("/how-to?lang=es", json=question).json()["detail"]
    assert fault["message"] == "las reglas no tienen el atributo nada" or "ninguna regla" in fault["message"]
