"""Runs the grammar's LALR tables, and settles whether a word is a keyword by where it stands."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Protocol

from ruleengine_grammar import tables

from ruleengine.language.keywords import READINGS
from ruleengine.language.lexer import END, KEYWORD_MARK, Tokens

# How many tokens ahead may settle a word that can be read in two ways.
_HORIZON = 6
# Well above what the deepest rule that is allowed needs.
_MAX_STACK = 600

_PRODUCTIONS = tables()["productions"]
_STATES = tables()["states"]
# The same, and growing: each keyword that a state was found to read in only one way.
_KNOWN_MOVES = [dict(state) for state in _STATES]
_BETWEEN_STATEMENTS = _STATES[0]["start"]
TERMINALS = sorted({symbol for state in _STATES for symbol in state if symbol.isupper()})


class Actions(Protocol):
    """Has a method for each alias of the grammar, which takes tokens by their positions."""

    ahead: int


class Stuck(Exception):
    """The grammar does not allow the token at `position`."""

    def __init__(self, position: int) -> None:
        self.position = position


class TooDeep(Stuck):
    pass


def run(tokens: Tokens, position: int, actions: Actions) -> None:
    """Parse statements from a token to the end."""
    productions: list[tuple[str, int, Callable[..., Any] | None]] = [
        (symbol, size, getattr(actions, alias) if alias else None) for symbol, size, alias in _PRODUCTIONS
    ]
    kinds, moves = tokens.kinds, _KNOWN_MOVES
    state = _BETWEEN_STATEMENTS
    stack = [0, state]
    values: list[Any] = [None]
    kind = kinds[position]
    actions.ahead = position
    while True:
        move = moves[state].get(kind)
        if move is None:
            if kind == END and state == _BETWEEN_STATEMENTS:
                return
            kind = _settle(tokens, position, kind, stack)
        elif move >= 0:
            state = move
            stack.append(state)
            values.append(position)
            if len(stack) > _MAX_STACK:
                raise TooDeep(position)
            actions.ahead = position = position + 1
            kind = kinds[position]
        else:
            symbol, size, action = productions[~move]
            if size == 1:
                if action:
                    values[-1] = action(values[-1])
                stack[-1] = state = moves[stack[-2]][symbol]
            elif size:
                values[-size:] = (action(*values[-size:]),)  # type: ignore[misc]
                del stack[-size:]
                state = moves[stack[-1]][symbol]
                stack.append(state)
            else:
                values.append(None)
                state = moves[state][symbol]
                stack.append(state)


def readings(kind: str) -> Sequence[str]:
    """The terminals that a token of this kind can be."""
    return READINGS[kind[1:]] if kind[0] == KEYWORD_MARK else (kind,)


def _settle(tokens: Tokens, position: int, kind: str, stack: list[int]) -> str:
    """A kind for which the state has a move."""
    state = _STATES[stack[-1]]
    possible = [terminal for terminal in readings(kind) if terminal in state]
    if not possible:
        raise Stuck(position)
    if len({state[terminal] for terminal in possible}) == 1:
        _KNOWN_MOVES[stack[-1]][kind] = state[possible[0]]
        return kind
    tokens.kinds[position] = chosen = _likeliest(stack, tokens, position, position + _HORIZON)
    return chosen


def _likeliest(stack: list[int], tokens: Tokens, position: int, horizon: int) -> str:
    """Of the readings of a token, the one that gets furthest."""
    options = readings(tokens.kinds[position])
    possible = [terminal for terminal in options if terminal in _STATES[stack[-1]]]
    if len(possible) < 2:
        return (possible or options)[0]
    if "FUNCTION" in possible and tokens.kinds[position + 1] != "OPEN":
        return "WORD"
    if "ROLE" in possible and tokens.opens_line(position) and not tokens.opens_line(position + 1):
        possible.reverse()  # This `OPCIONAL` more likely starts a list than ends an `ATRIBUTO`.
    return _furthest(stack, possible, tokens.kinds, position, horizon)[1]


def _furthest(
    stack: list[int], terminals: Sequence[str], kinds: list[str], position: int, horizon: int
) -> tuple[int, str]:
    """How far the best of these readings of a token gets, and which it is."""
    best = position, terminals[0]
    for terminal in terminals:
        after = advance(stack, terminal)
        if after is None:
            continue
        if terminal == END or position + 1 == horizon:
            return horizon, terminal
        reach = _furthest(after, readings(kinds[position + 1]), kinds, position + 1, horizon)[0]
        if reach == horizon:
            return horizon, terminal
        if reach > best[0]:
            best = reach, terminal
    return best


def advance(stack: list[int], terminal: str) -> list[int] | None:
    """The states after a terminal, if it is allowed there."""
    move = _STATES[stack[-1]].get(terminal)
    if move is not None:
        stack = stack.copy()
    while move is not None:
        if move >= 0:
            stack.append(move)
            return stack
        symbol, size, _ = _PRODUCTIONS[~move]
        del stack[len(stack) - size :]
        stack.append(_STATES[stack[-1]][symbol])
        move = _STATES[stack[-1]].get(terminal)
    return stack if terminal == END and stack[-1] == _BETWEEN_STATEMENTS else None


def trace(tokens: Tokens, first: int, stop: int) -> tuple[list[str], set[str]]:
    """From the start of a statement up to `stop`: what each token is, and what may come next.

    It ends early, with fewer terminals, at a token that is not allowed.
    """
    stack = [0, _BETWEEN_STATEMENTS]
    read = []
    for position in range(first, stop):
        terminal = _likeliest(stack, tokens, position, min(position + _HORIZON, stop))
        after = None if terminal == END else advance(stack, terminal)
        if after is None:
            break
        stack = after
        read.append(terminal)
    return read, {terminal for terminal in TERMINALS if advance(stack, terminal)}


def terminals_of(tokens: Tokens) -> list[str]:
    """What each token is, up to `END`, in text that may hold mistakes."""
    stack = [0, _BETWEEN_STATEMENTS]
    terminals: list[str] = []
    while not terminals or terminals[-1] != END:
        position = len(terminals)
        terminal = _likeliest(stack, tokens, position, position + _HORIZON)
        after = advance(stack, terminal) if len(stack) < _MAX_STACK else None
        stack = after or advance([0, _BETWEEN_STATEMENTS], terminal) or stack[: _MAX_STACK // 2]
        terminals.append(terminal)
    return terminals


def starts_statement(tokens: Tokens, position: int, length: int) -> bool:
    """Whether that many tokens from this one are the start of a statement."""
    stack, horizon = [0, _BETWEEN_STATEMENTS], position + length
    return _furthest(stack, readings(tokens.kinds[position]), tokens.kinds, position, horizon)[0] == horizon
