from itertools import combinations
from pathlib import Path

import pytest
from matplotlib.colors import to_rgba
from matplotlib.patches import PathPatch

import ruleengine
from ruleengine.plot.graph import plot_graph
from ruleengine.plot.look import PALETTE

RULESETS = Path(__file__).parents[2] / "rulesets"


def test_only_the_tests_that_decided_are_on_the_path():
    rules = ruleengine.parse("SI a OR b ENTONCES k es uno SI k es uno AND c ENTONCES m SI d ENTONCES m")
    (axes,) = plot_graph(rules, {"a": True, "b": False, "c": True, "d": False}).axes
    edges = [patch for patch in axes.patches if isinstance(patch, PathPatch)]
    assert (len(edges), sum(edge.get_edgecolor() == to_rgba(PALETTE[2]) for edge in edges)) == (5, 3)
    assert "k = uno" in [text.get_text() for text in axes.texts]


def test_no_labels_overlap():
    (axes,) = plot_graph(ruleengine.load(RULESETS / "seguro.rules")).axes
    extents = [text.get_window_extent() for text in axes.texts]
    assert len(extents) == 13 + 7 + 35
    assert not any(first.overlaps(second) for first, second in combinations(extents, 2))


def test_a_long_chain_is_drawn_in_part():
    rules = ruleengine.parse(" ".join(f"SI a{n} ENTONCES a{n + 1}" for n in range(400)))
    with pytest.raises(ruleengine.RuleError, match="only="):
        plot_graph(rules)
    assert len(plot_graph(rules, only="a2").axes[0].texts) == 5


def test_cycles_and_many_rules_from_the_command_line(cli, tmp_path):
    rules = tmp_path / "a.rules"
    rules.write_text("CESTA SI b ENTONCES a " + " ".join(f"SI a AND c{n} ENTONCES b" for n in range(30)))
    assert cli("plot", rules, "a=1", "c29=1", "-o", tmp_path / "a.svg")[0] == 0
    assert "y 16 más" in (tmp_path / "a.svg").read_text(encoding="utf-8")


def test_a_graph_sees_through_aggregates_and_items():
    rules = ruleengine.parse(
        "EACH line IN lines ALWAYS line.amount = line.units * 2 ALWAYS total = sum(line.amount) + count(line)"
    )
    (axes,) = plot_graph(rules, {"lines": [{"units": 1}, {"units": 2}]}).axes
    assert {"line.units", "line.amount", "total = 8"} <= {text.get_text() for text in axes.texts}
    edges = [patch.get_edgecolor() for patch in axes.patches if isinstance(patch, PathPatch)]
    assert edges == [to_rgba(PALETTE[2])] * 2


@pytest.mark.parametrize("name", ["pedido", "hogar", "card"])
def test_the_examples_with_lists_are_drawn(cli, tmp_path, name):
    words = (RULESETS / f"{name}.rules", RULESETS / f"{name}.json", "--row", 2)
    assert cli("plot", *words, "-o", tmp_path / "g.svg")[0] == 0


def test_no_tree_shows_a_look_up(cli):
    said = cli("plot", "tree", RULESETS / "pedido.rules", "--target", "línea.precio")[2]
    assert "rule tarifa looks through every producto" in said
