import math
from fractions import Fraction
from itertools import permutations

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ruleengine
from ruleengine import Engine, RuleError
from ruleengine.mine import association_rules, frequent_itemsets, recommend
from tests.mine import brute_force
from tests.mine.brute_force import ALGORITHMS, pairs

PARENTS = {
    "vespa": "moto",
    "custom": "moto",
    "moto": "vehículo",
    "bici": "vehículo",
    "casco": "ropa",
    "guantes": "ropa",
}
ITEMS = ["vespa", "custom", "bici", "casco", "guantes", "aceite"]
shops = st.lists(st.lists(st.sampled_from(ITEMS), max_size=4), max_size=14).map(
    lambda found: [*found, ["vespa"]]
)


def line(item):
    return [item, *line(PARENTS[item])] if item in PARENTS else [item]


def extended(baskets):
    return [{name for item in basket for name in line(item)} for basket in baskets]


def has_kin(items):
    return any(above in items for item in items for above in line(item)[1:])


def generalises(wide, rule):
    return wide != rule and all(
        len(broad) == len(side)
        and any(
            all(up in line(item) for up, item in zip(order, side, strict=True))
            for order in permutations(broad)
        )
        for broad, side in zip(wide, rule, strict=True)
    )


@settings(max_examples=30)
@given(shops, st.integers(1, 2))
def test_itemsets_hold_ancestors_but_never_beside_their_items(baskets, min_count):
    expected = {
        items: n
        for items, n in brute_force.itemsets(extended(baskets), min_count).items()
        if not has_kin(items)
    }
    for algorithm in ALGORITHMS:
        assert (
            dict(frequent_itemsets(baskets, min_count=min_count, taxonomy=PARENTS, algorithm=algorithm))
            == expected
        )
    maximal = {items: n for items, n in expected.items() if not any(items < other for other in expected)}
    assert dict(frequent_itemsets(baskets, min_count=min_count, taxonomy=PARENTS, kind="maximal")) == maximal


@settings(max_examples=30)
@given(shops)
def test_rules_that_repeat_a_generalisation_are_dropped(baskets):
    counts = brute_force.all_counts(extended(baskets))
    every = {
        rule: m
        for rule, m in brute_force.rules(extended(baskets), 2, 0.5).items()
        if not has_kin(rule[0] | rule[1])
    }

    def share(side, broad):
        return Fraction(*(math.prod(counts[frozenset([item])] for item in items) for items in (side, broad)))

    kept = []
    for rule in sorted(every, key=lambda rule: sum(len(line(item)) for side in rule for item in side)):
        above = [wide for wide in kept if generalises(wide, rule)]
        closest = [wide for wide in above if not any(generalises(wide, other) for other in above)]
        if all(
            every[rule]["support"]
            >= Fraction(11, 10) * every[wide]["support"] * share(rule[0] | rule[1], wide[0] | wide[1])
            or every[rule]["confidence"]
            >= Fraction(11, 10) * every[wide]["confidence"] * share(rule[1], wide[1])
            for wide in closest
        ):
            kept.append(rule)
    options = {"min_count": 2, "min_confidence": 0.5, "taxonomy": PARENTS}
    assert pairs(association_rules(baskets, **options)) == set(kept)
    assert pairs(association_rules(baskets, min_interest=0, **options)) == every.keys()


SHOP = [["vespa", "aceite"], ["custom", "aceite"]] * 2 + [["bici"]] * 4 + [["casco"]]


def test_every_form_of_a_taxonomy_gives_the_same_rules(tmp_path):
    text = (
        "JERARQUIA moto: (Vespa, custom)\nJERARQUIA vehículo: (moto, bici)\nJERARQUIA ropa: (casco, guantes)"
    )
    (tmp_path / "t.rules").write_text(text, encoding="utf-8")
    (tmp_path / "t.csv").write_text(
        "hijo;padre\n" + "".join(f"{a};{b}\n" for a, b in PARENTS.items()), "cp1252"
    )
    (tmp_path / "chain.csv").write_text(
        "vespa,moto,vehículo\ncustom,moto\nbici,vehículo\ncasco,ropa\n", "utf-8"
    )
    forms = [
        *(tmp_path / name for name in ("t.rules", "t.csv", "chain.csv")),
        ruleengine.parse(text),
        list(PARENTS.items()),
        pd.DataFrame(PARENTS.items()),
        {"moto": ["vespa", "custom"], "vehículo": ["moto", "bici"], "ropa": ["casco"]},
    ]
    expected = str(association_rules(SHOP, 0.2, taxonomy=PARENTS).to_ruleset())
    assert {str(association_rules(SHOP, 0.2, taxonomy=form).to_ruleset()) for form in forms} == {expected}
    assert "SI moto ENTONCES aceite" in expected
    assert "SI vespa ENTONCES aceite" not in expected


def test_the_ruleset_derives_ancestors_even_of_items_never_sold():
    found = association_rules(SHOP, 0.2, taxonomy={**PARENTS, "trial": "moto"})
    rules = ruleengine.parse(str(found.to_ruleset()))
    assert Engine(rules).run(["trial"]).conclusions == {"moto": True, "vehículo": True, "aceite": True}
    assert [one.item for one in found.recommend(["trial"])] == ["aceite"]
    assert recommend(rules, ["trial"]) == found.recommend(["trial"])


@pytest.mark.parametrize(
    ("taxonomy", "message"),
    [
        ({"vespa": "moto", "moto": "vespa"}, "goes in a circle"),
        ([("moto", "vespa")], "an item and then its parent"),
        ([["vespa", *range(200)]], "limit of 100 ancestors"),
    ],
)
def test_bad_taxonomies(taxonomy, message):
    with pytest.raises(RuleError, match=message):
        association_rules(SHOP, 0.2, taxonomy=taxonomy)
