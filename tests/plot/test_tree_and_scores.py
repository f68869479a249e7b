from itertools import combinations
from pathlib import Path

import pytest
from matplotlib.text import Text

from ruleengine import RuleError, load, parse
from ruleengine.cli.plot import KINDS
from ruleengine.evaluate import evaluate
from ruleengine.plot.scores import plot_calibration, plot_confusion, plot_roc
from ruleengine.plot.tree import plot_tree

RULESETS = Path(__file__).parents[2] / "rulesets"
PLAY = (RULESETS / "jugar.rules", RULESETS / "jugar.csv")
ODD = parse('SI x > 1 ENTONCES y es "$\\\\oops{$" SI x < 1 ENTONCES y es "_b"')
ODD_SCORES = evaluate(ODD, {"x": [0, 1, 2, 3, 0], "y": ["_b", "_b", "$\\oops{$", "_b", "_b"]})


def texts(figure):
    return [text.get_text() for text in figure.findobj(Text) if text.get_text()]


@pytest.mark.parametrize(
    ("words", "name", "start"),
    [
        (("roc", *PLAY), "a.png", b"\x89PNG"),
        (("calibration", *PLAY), "a.png", b"\x89PNG"),
        (("confusion", *PLAY), "a.PDF", b"%PDF"),
        (("tree", PLAY[0]), "a.svg", b"<?xml"),
    ],
)
def test_the_extension_picks_the_format_and_the_bytes_repeat(cli, tmp_path, words, name, start):
    pictures = []
    for _ in range(2):
        assert cli("plot", *words, "-o", tmp_path / name) == (0, "", "")
        pictures.append((tmp_path / name).read_bytes())
    assert pictures[0].startswith(start) and pictures[0] == pictures[1]


def test_a_tree_is_text_without_a_picture_file(cli):
    assert "└─ viento is false  →  jugar is sí" in cli("plot", "tree", PLAY[0], "--lang", "en")[1]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("confusio",), "did you mean confusion"),
        (("roc", *PLAY, "-o", "a.gif"), ".png, .svg or .pdf"),
        (("roc", *PLAY), "required"),
    ],
)
def test_mistakes_are_named(cli, words, message):
    status, _, err = cli("plot", *words)
    assert status == 2 and message in err


@pytest.mark.parametrize("kind", KINDS)
def test_every_listed_kind_has_help(cli, kind):
    assert cli("plot", kind, "--help")[1].startswith(f"usage: ruleengine plot {kind}")


@pytest.mark.parametrize(
    "draw", [lambda: plot_tree(ODD), lambda: plot_roc(ODD_SCORES), lambda: plot_confusion(ODD_SCORES)]
)
def test_labels_stay_text_even_when_the_caller_saves(draw, tmp_path):
    figure = draw()
    figure.savefig(tmp_path / "a.png", dpi=30)
    assert all(any(name in text for text in texts(figure)) for name in ("$\\oops{$", "_b"))


def test_the_pictures_show_the_scores():
    cells = [text.get_text() for text in plot_confusion(ODD_SCORES).axes[0].texts]
    assert cells == ["2", "1", "1", "0", "1", "0"]
    curve = plot_roc(ODD_SCORES).axes[0].lines[1]
    assert curve.get_xydata().tolist() == [[0, 0], [0, 0.5], [0, 0.75], [1, 1]]


def test_no_labels_of_a_tree_overlap():
    figure = plot_tree(load(RULESETS / "seguro.rules"), "riesgo")
    boxes = [text.get_window_extent() for text in figure.axes[0].texts if text.get_text()]
    assert len(boxes) > 20 and not any(first.overlaps(second) for first, second in combinations(boxes, 2))


def test_a_large_tree_is_cut_to_fit():
    rules = parse("\n".join(f"SI a{n} AND b{n} ENTONCES z = {n}" for n in range(9)))
    assert 0 < texts(plot_tree(rules)).count("…") <= 60
    with pytest.raises(RuleError, match="at most 400"):
        plot_tree(rules, max_depth=18)


def test_scores_of_a_quantity_or_one_class_have_no_curve():
    with pytest.raises(RuleError, match="needs classes"):
        plot_roc(evaluate(parse("POR DEFECTO y = 1.5"), {"y": [1]}))
    with pytest.raises(RuleError, match="only one"):
        plot_roc(evaluate(parse("POR DEFECTO y es a"), {"y": ["a"]}))


def test_calibration_sets_the_rarer_class_against_its_stated_chance():
    rules = parse("SI x > 0 ENTONCES y es a CON confianza = 0.75\nPOR DEFECTO y es b CON confianza = 0.875")
    scores = evaluate(rules, {"x": [1] * 4 + [0] * 10, "y": list("aabb") + list("abbbbbbbbb")})
    curve = plot_calibration(scores).axes[0].lines[1]
    assert curve.get_xydata().round(6).tolist() == [[0.125, 0.1], [0.75, 0.5]]
    assert scores.pr_area == pytest.approx(2 / 3 * 2 / 4 + 1 / 3 * 3 / 14)
