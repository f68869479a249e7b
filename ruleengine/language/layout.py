"""Where the lines of a statement break."""

from __future__ import annotations

import re

WIDTH = 100
_QUOTED = r'"(?:[^"\\]|\\.)*"'
_BREAKS = re.compile(rf"{_QUOTED}|\[(?:{_QUOTED}|[^\]]*)\]|[()]|(?<=,) | (?=(?:AND|OR|DONDE|WHERE|[-+]) )")


# Its parts are tests or conclusions, each with the keyword before it.
Clause = list[str]


def _is_table(clauses: list[Clause]) -> bool:
    return clauses[-1][0][0] == "|"


def one_line(clauses: list[Clause]) -> str:
    """Only a table takes several."""
    return ("\n" if _is_table(clauses) else " ").join([part for clause in clauses for part in clause])


def lay_out(clauses: list[Clause], apart: bool = False) -> str:
    """One line if it fits; else a line for each clause, and for each part of a clause that does not fit."""
    line = one_line(clauses)
    if (len(line) <= WIDTH and not apart) or _is_table(clauses):
        return line
    lines = []
    for clause in clauses:
        line = one_line([clause])
        if len(line) <= WIDTH:
            lines.append(line)
        else:
            lines += [wrap(f"{'  ' * bool(position)}{part}") for position, part in enumerate(clause)]
    return "\n".join(lines)


def wrap(line: str) -> str:
    """A long line, broken after commas and before `AND`, `OR`, `+` and `-`, in the outermost parentheses."""
    if len(line) <= WIDTH:
        return line
    breaks = []
    depth = 0
    for match in _BREAKS.finditer(line, 3):
        depth += (match[0] == "(") - (match[0] == ")")
        if match[0] == " ":
            breaks.append((depth, match.start()))
    lines = []
    start, indent = 0, ""
    fitting: list[tuple[int, int]] = []
    for depth, position in [*breaks, (0, len(line))]:
        while fitting and len(indent) + position - start > WIDTH:
            late = [each for each in fitting if each[1] - start > WIDTH // 3] or fitting
            cut = min(reversed(late), key=lambda each: each[0])[1]
            lines.append(indent + line[start:cut])
            start, indent = cut + 1, "    "
            fitting = [each for each in fitting if each[1] > cut]
        fitting.append((depth, position))
    return "\n".join([*lines, indent + line[start:]])
