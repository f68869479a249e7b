"""Weka's printed models. Each says how many training rows it gets right, which the imported rules must too."""

import re

import pytest

from ruleengine import Engine, RuleError
from ruleengine.data.read import read_frame
from ruleengine.data.source import Upload
from ruleengine.importers import import_rules

JRIP = """JRIP rules:
===========

(color = red) and (size >= 12) => kind=ripe (40.0/2.0)
 => kind=green (60.0/5.0)

Number of Rules : 2
"""
PART = """PART decision list
------------------

color = red AND
size > 11.5: ripe (40.0/2.0)

: green (60.0/5.0)

Number of Rules  : \t2
"""
J48 = """J48 pruned tree
------------------

color = red
|   size <= 11.5: green (9.0)
|   size > 11.5: ripe (40.0/2.0)
color != red: green (51.0/5.0)

Number of Leaves  : \t3

Size of the tree : \t5
"""
EXPLORER = f"""=== Run information ===

Scheme:       weka.classifiers.trees.J48 -C 0.25 -M 2
Attributes:   3

=== Classifier model (full training set) ===

{J48}

Time taken to build model: 0 seconds

=== Confusion Matrix ===

  a  b   <-- classified as
 38  2 |  a = ripe
"""
PRISM = """Prism rules
----------
If color = red
   and size = 12 then ripe
If color = blue then green
If size = 3 then green
"""
ONE_R = "size:\n\t< 1.0E-4\t-> ripe\n\t< 11.5\t-> green\n\t>= 11.5\t-> ripe\n\t?\t-> green\n(93/100 instances correct)\n"


def model(text, **options):
    return import_rules(Upload("model.txt", text.encode()), **options)


@pytest.mark.parametrize(
    "text",
    [JRIP, PART, J48, EXPLORER, PRISM, ONE_R, J48.replace("\n", "\r\n"), J48[35:], JRIP[25:]],
    ids=range(9),
)
def test_each_learner(text):
    engine = Engine(model(text, target="kind"))
    cases = [("red", 12), ("red", 3), ("blue", 3)]
    found = [
        engine.run({"color": color, "size": size, "red": 1}).conclusions["kind"] for color, size in cases
    ]
    assert found == ["ripe", "green", "green"]


def test_a_missing_value_goes_as_in_weka_or_is_undecided():
    found = [Engine(model(text, target="kind")).run({"color": "red"}) for text in (JRIP, ONE_R, J48, PART)]
    assert [each.conclusions for each in found] == [{"kind": "green"}] * 2 + [{}] * 2


def test_classes_that_differ_in_case_stay_apart():
    engine = Engine(model(J48.replace("ripe", "hid").replace("green", "hId")))
    assert [engine.run({"color": "red", "size": size}).conclusions["class"] for size in (12, 3)] == [
        "hid",
        "hId",
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (J48.replace("|   size > 11.5: ripe (40.0/2.0)\n", ""), "counts 3 rules or leaves, and has 2"),
        (JRIP[: JRIP.index(" => kind=green")], "before its default"),
        (PART.replace("11.5", "big"), "model.txt, line 5: `size > big"),
        (JRIP + PART, "several models"),
        ("REPTree\n============\n\nsize < 3 : a (2/0) [1/0]\n", "not supported: REPTree"),
        (EXPLORER.replace("J48 pruned", "CostSensitiveClassifier\n\nJ48 pruned"), "inside another"),
        (
            "J48 pruned tree\n" + "".join(f"{'| ' * depth}a > {depth}\n" for depth in range(600)),
            "limit of 500",
        ),
    ],
    ids=range(7),
)
def test_bad_models(text, words):
    with pytest.raises(RuleError, match=words):
        model(text)


def test_the_models_that_weka_printed(public_data):
    paths = sorted((public_data / "weka" / "models").glob("*.txt"))
    assert paths
    for path in paths:
        name, _, learner = path.stem.rpartition(".")
        frame, text = read_frame(public_data / "tables" / f"{name}.arff").frame, path.read_text()
        engine = Engine(import_rules(path, target="guess"))
        right = sum(
            engine.run(row).conclusions["guess"] == row[frame.columns[-1]] for row in frame.to_dicts()
        )
        if learner == "OneR":
            assert right == int(re.search(r"\((\d+)/", text)[1]), path
        else:
            assert frame.height - right == sum(map(float, re.findall(r"/([0-9.]+)\)", text))), path
