"""A ruleset as a decision tree, read from left to right so that labels of any length have room."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass, field

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from ruleengine.data.cells import cell_text
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import by_door, msg
from ruleengine.language.printer import print_condition, print_expression
from ruleengine.language.values import Language
from ruleengine.learn.trees.from_rules import Branch, DecisionTree, Fork, Leaf, TreeTooLarge, to_tree
from ruleengine.plot.look import FAINT, INK, MUTED, colour, label, new_figure, picture, tint

__all__ = ["plot_tree"]

# Without a depth, the tree is cut where its leaves would outgrow a page or two.
_USUAL_LEAVES = 60
_MOST_LEAVES = 400
_FONT = 9.5
# Lengths are in points.
_LINE, _GAP, _PAD, _ELBOW, _MARGIN, _HEAD = 12.0, 17.0, 6.0, 12.0, 8.0, 34.0
_WORDS = {
    "es": {
        "yes": "sí",
        "no": "no",
        "and": "y",
        "or": "o",
        "other": "otro",
        "known": "con valor",
        "unknown": "desconocido",
    },
    "en": {word: word for word in ("yes", "no", "and", "or", "other", "known", "unknown")},
}
_REMARKS = {
    "es": ("*  también un valor desconocido o sin rama", "…  el árbol continúa"),
    "en": ("*  also a value that is unknown or has no branch", "…  the tree goes on"),
}
_REST = "\u00a0*"
_SIGNS = {"<=": "≤", ">=": "≥"}


@dataclass
class _Box:
    node: Fork | Leaf
    depth: int
    text: str
    answer: str
    children: list[_Box] = field(default_factory=list)
    y: float = 0.0


@picture
def plot_tree(
    rules: ast.RuleSet, target: str | None = None, *, max_depth: int | None = None, complete: bool = False
) -> Figure:
    """Draws the rules for one attribute as a decision tree.

    Args:
        rules: The ruleset.
        target: The attribute; by default, the one that most rules conclude.
        max_depth: The most levels to draw; by default, as many as fit.
        complete: Whether to leave out the cases in which an input is missing.

    Example:
        >>> from ruleengine import parse
        >>> from ruleengine.plot.tree import plot_tree
        >>> figure = plot_tree(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low"))
    """
    tree = _fitting_tree(rules, target, max_depth, complete)
    boxes = _boxes(tree)
    height = _place_rows(boxes)
    starts, elbows, width = _place_columns(boxes)
    title = label(tree.target, 60)
    shown = (any(box.answer.endswith(_REST) for box in boxes), any(box.text == "…" for box in boxes))
    remark = "      ".join(
        text for text, is_shown in zip(_REMARKS[tree.language], shown, strict=True) if is_shown
    )
    width = max(width, 1.4 * _width(title), _width(remark)) + 2 * _MARGIN
    bottom = height + _MARGIN + (_LINE if remark else 0)
    figure = new_figure(width / 72, (bottom + _HEAD + _MARGIN) / 72)
    figure.set_layout_engine("none")
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-_MARGIN, width - _MARGIN), ylim=(bottom, -_HEAD - _MARGIN))
    axes.set_axis_off()
    axes.text(0, -_HEAD, title, fontsize=12, fontweight="bold", va="top")
    axes.text(0, height + _LINE, remark, fontsize=8.5, color=MUTED, va="center")
    shades = _shades(rules, boxes)
    for box in boxes:
        _draw(axes, box, starts, elbows, shades.get(box.text, colour(0)))
    return figure


def _fitting_tree(
    rules: ast.RuleSet, target: str | None, max_depth: int | None, complete: bool
) -> DecisionTree:
    if max_depth is None:
        try:
            whole = to_tree(rules, target, complete=complete)
            if _leaves(whole) <= _USUAL_LEAVES:
                return whole
        except TreeTooLarge:
            pass
    tree = to_tree(rules, target, max_depth=1 if max_depth is None else max_depth, complete=complete)
    for depth in range(2, 9 if max_depth is None else 0):
        deeper = to_tree(rules, target, max_depth=depth, complete=complete)
        if _leaves(deeper) > _USUAL_LEAVES:
            break
        tree = deeper
    if _leaves(tree) > _MOST_LEAVES:
        raise RuleError(
            msg(
                "the tree has {tree:,} leaves, and a picture holds at most {most_leaves}",
                tree=_leaves(tree),
                most_leaves=_MOST_LEAVES,
            ),
            hint=by_door(
                python=msg("lower max_depth="),
                command=msg("lower --max-depth, or leave out -o to get the tree as text"),
            ),
        )
    return tree


def _leaves(tree: DecisionTree) -> int:
    return sum(isinstance(node, Leaf) for _, _, node, _ in tree.walk())


def _boxes(tree: DecisionTree) -> list[_Box]:
    boxes: list[_Box] = []
    path: list[_Box] = []
    for depth, branch, node, _ in tree.walk():
        del path[depth:]
        parent = path[-1].node if path else None
        answer = _branch_text(branch, parent, tree.language) if branch and isinstance(parent, Fork) else ""
        box = _Box(node, depth, _wrapped(_node_text(tree, node), 44), answer)
        if path:
            path[-1].children.append(box)
        path.append(box)
        boxes.append(box)
    return boxes


def _wrapped(text: str, width: int) -> str:
    products_whole = label(text, 3 * width).replace(" * ", "\u00a0*\u00a0")
    return textwrap.fill(products_whole, width, break_on_hyphens=False)


def _node_text(tree: DecisionTree, node: Fork | Leaf) -> str:
    if isinstance(node, Fork):
        subject = node.subject
        return subject.name if isinstance(subject, ast.Attribute) else print_condition(subject, tree.language)
    return tree.leaf_text(node) if node.conclusion is None else _value(node.conclusion.value, tree.language)


def _value(value: ast.Expression, language: Language) -> str:
    if isinstance(value, ast.Boolean):
        return _WORDS[language]["yes" if value.value else "no"]
    return cell_text(value.value) if isinstance(value, ast.Value) else print_expression(value, language)


def _branch_text(branch: Branch, fork: Fork, language: Language) -> str:
    """A branch's condition, without the name that its fork already shows."""
    parts = branch.condition.operands if isinstance(branch.condition, ast.Or) else (branch.condition,)
    known = [part for part in parts if not isinstance(part, ast.Unknown)]
    takes_unknown = 0 < len(known) < len(parts)
    if known and branch.values:
        first = known[0]
        takes_others = getattr(first, "negated", False) or getattr(first, "operator", "") == "is not"
        named = [_value(value, language) for value in branch.values]
        text = ", ".join(
            [*named, *([_WORDS[language]["other"]] if takes_others and not takes_unknown else [])]
        )
    else:
        text = f" {_WORDS[language]['or']} ".join(
            _answer(part, fork, language) for part in known or parts[:1]
        )
    return _wrapped(text, 30) + _REST * takes_unknown


def _answer(condition: ast.Condition, fork: Fork, language: Language) -> str:
    words = _WORDS[language]
    match condition:
        case _ if condition == fork.subject:
            return words["yes"]
        case ast.Unknown(_, negated) if not isinstance(fork.subject, ast.Unknown):
            return words["known" if negated else "unknown"]
        case ast.And((ast.Unknown(), *_)):
            return words["known"]
        case _ if not isinstance(fork.subject, ast.Attribute):
            return words["no"]
        case ast.And(operands):
            return f" {words['and']} ".join(_answer(part, fork, language) for part in operands)
        case ast.Compare(_, operator, value) if operator != "is not":
            return f"{_SIGNS.get(operator, operator)} {_value(value, language)}"
    return words["other"]


def _width(text: str) -> float:
    font = FontProperties(size=_FONT)
    return max(
        text_to_path.get_text_width_height_descent(line, font, False)[0] if line else 0
        for line in text.split("\n")
    )


def _place_rows(boxes: list[_Box]) -> float:
    """Stacks the leaves, centres each fork on its children, and gives the height."""
    y, lines = 0.0, 0
    for box in boxes:
        # A leaf's row also holds the forks that have come since the leaf before.
        lines = max(lines, box.text.count("\n") + 1, box.answer.count("\n") + 1)
        if not box.children:
            box.y = y + lines * _LINE / 2
            y, lines = y + lines * _LINE + _GAP, 0
    for box in reversed(boxes):
        if box.children:
            box.y = (box.children[0].y + box.children[-1].y) / 2
    return y - _GAP / 2


def _place_columns(boxes: list[_Box]) -> tuple[list[float], list[float], float]:
    """For each depth, where its boxes start and where the branches from them part; and the whole width."""
    starts, elbows, width = [0.0], [], 0.0
    for depth in range(max(box.depth for box in boxes) + 1):
        level = [box for box in boxes if box.depth == depth]
        width = max(width, starts[-1] + max(_width(box.text) for box in level) + 2 * _PAD)
        if forks := [box for box in level if box.children]:
            elbows.append(starts[-1] + max(_width(box.text) for box in forks) + 2 * _PAD + _ELBOW)
            starts.append(
                elbows[-1]
                + max(_width(child.answer) for box in forks for child in box.children)
                + 2.6 * _ELBOW
            )
    return starts, elbows, width


def _shades(rules: ast.RuleSet, boxes: list[_Box]) -> dict[str, str]:
    """A colour for each class, in declared order. Quantities have none."""
    conclusions = {
        box.text: box.node.conclusion for box in boxes if isinstance(box.node, Leaf) and box.node.conclusion
    }
    attributes = {conclusion.attribute for conclusion in conclusions.values()}
    lists = (entry for entry in rules.declarations if isinstance(entry, ast.AttributeDeclaration))
    declared = [value for entry in lists if entry.attribute in attributes for value in entry.values]
    values = [conclusion.value for conclusion in conclusions.values()]
    if not declared and not all(isinstance(value, ast.Text | ast.Boolean) for value in values):
        return {}
    order = list(dict.fromkeys(_value(value, "en") for value in (*declared, *values)))
    return {
        text: colour(order.index(_value(value, "en")))
        for text, value in zip(conclusions, values, strict=True)
    }


def _draw(axes: Axes, box: _Box, starts: list[float], elbows: list[float], shade: str) -> None:
    x = starts[box.depth]
    if box.children:
        elbow = elbows[box.depth]
        line = {"color": "#9aa5b1", "linewidth": 1, "zorder": 1}
        axes.plot((x + _PAD, elbow), (box.y, box.y), **line)  # type: ignore[arg-type]
        axes.plot((elbow, elbow), (box.children[0].y, box.children[-1].y), **line)  # type: ignore[arg-type]
        for child in box.children:
            axes.plot((elbow, starts[child.depth] + _PAD), (child.y, child.y), **line)  # type: ignore[arg-type]
            clearing = {"facecolor": "white", "edgecolor": "none", "pad": 2.5}
            axes.text(elbow + _ELBOW, child.y, child.answer, fontsize=_FONT, va="center", bbox=clearing)
        face, edge, ink = INK, INK, "white"
    elif isinstance(box.node, Leaf) and box.node.conclusion:
        face, edge, ink = tint(shade, 0.22), shade, INK
    else:
        face, edge, ink = "white", FAINT, MUTED
    frame = {
        "boxstyle": "round,pad=0.5,rounding_size=0.45",
        "facecolor": face,
        "edgecolor": edge,
        "linewidth": 1.1,
    }
    axes.text(x + _PAD, box.y, box.text, fontsize=_FONT, color=ink, va="center", bbox=frame)
