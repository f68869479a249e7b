"""Runs the grammar's LALR tables, and settles whether a word is a keyword by where it stands.

Rules look alike, so few different stacks of states ever arise. All that a token does to one of them is
worked out once, and then costs one look-up.
"""

from __future__ import annotations

from functools import cache
from typing import Any, NamedTuple, Protocol, cast

from ruleengine_grammar import tables

from ruleengine.language.keywords import BEFORE_PARENTHESES, CALLED, KEYWORDS_OF_VERSION_2, READINGS
from ruleengine.language.lexer import END, KEYWORD_MARK, Tokens, readings
from ruleengine.language.values import fold

# How many tokens ahead may settle a word that can be read in two ways.
_HORIZON = 9
# Well above what the deepest rule that is allowed needs.
_MAX_STACK = 600
_MAX_CONTEXTS = 10_000
_PHRASES = ("COMPARISON", "INFIX")


def _kinds_of(*terminals: str) -> set[str]:
    words = (word for word, own in READINGS.items() if own[0] in terminals)
    return {*terminals, *(KEYWORD_MARK + word for word in words)}


class _Shortcut(NamedTuple):
    """A word, one of these signs, and a number or a word. Before such a token they can only be read in one way."""

    signs: set[str]
    before: set[str]
    alias: str


# Most tests and conclusions are that plain. Taking their three tokens at once saves a third of the time.
_SHORTCUTS = {
    "test": _Shortcut(
        _kinds_of("ORDERING", "EQUALS", "DIFFERS", "IS"),
        _kinds_of("AND", "OR", "THEN", "CLOSE"),
        "plain_test",
    ),
    "conclusion": _Shortcut(
        _kinds_of("EQUALS", "IS"), _kinds_of("AND", "WITH", "BECAUSE", "IF", "RULE"), "plain_conclusion"
    ),
}
_PLAIN = {"NUMBER", "WORD"}

_PRODUCTIONS = tables()["productions"]
_ALIASES = {alias for *_, alias in (*_PRODUCTIONS, *_SHORTCUTS.values()) if alias}
_STATES = tables()["states"]
_BETWEEN_STATEMENTS = 0, _STATES[0]["start"]
TERMINALS = sorted({symbol for state in _STATES for symbol in state if symbol.isupper()})

# The size and alias of each production that a token completes, and the context after it.
_Step = tuple[tuple[tuple[int, str | None], ...], "_Context | None"]


class _Context:
    """A stack of states, with the steps found so far, by the kind of the next token."""

    __slots__ = ("shortcut", "stack", "steps")

    def __init__(self, stack: tuple[int, ...]) -> None:
        self.stack = stack
        self.steps: dict[str, _Step | None] = {}
        self.shortcut = _shortcut_at(stack[:-1])

    def step(self, terminal: str) -> _Step | None:
        """None if the terminal is not allowed here. `END` leads to no context."""
        if terminal not in self.steps:
            self.steps[terminal] = self._work_out(terminal) if len(self.stack) < 2 * _MAX_STACK else None
        return self.steps[terminal]

    def after(self, terminal: str) -> _Context | None:
        step = self.step(terminal)
        return step and step[1]

    def _work_out(self, terminal: str) -> _Step | None:
        stack = list(self.stack)
        reductions: list[tuple[int, str | None]] = []
        while (move := _STATES[stack[-1]].get(terminal)) is not None:
            if move >= 0:
                return tuple(reductions), _context((*stack, move))
            symbol, size, alias = _PRODUCTIONS[~move]
            if alias or not size:
                reductions.append((size, alias))
            del stack[len(stack) - size :]
            stack.append(_STATES[stack[-1]][symbol])
        return (tuple(reductions), None) if terminal == END and tuple(stack) == _BETWEEN_STATEMENTS else None


def _shortcut_at(stack: tuple[int, ...]) -> tuple[_Shortcut, tuple[int, ...]] | None:
    """The shortcut that can start on this stack, and the stack after it."""
    moves = _STATES[stack[-1]]
    return next(((_SHORTCUTS[each], (*stack, moves[each])) for each in _SHORTCUTS if each in moves), None)


_contexts: dict[tuple[int, ...], _Context] = {}


def _context(stack: tuple[int, ...] = _BETWEEN_STATEMENTS) -> _Context:
    if len(_contexts) > _MAX_CONTEXTS:
        _contexts.clear()
    return _contexts.get(stack) or _contexts.setdefault(stack, _Context(stack))


class Actions(Protocol):
    """Has a method for each alias of the grammar, which takes tokens by their positions."""

    ahead: int


class Stuck(Exception):
    """The grammar does not allow the token at `position`."""

    def __init__(self, position: int) -> None:
        self.position = position


class TooDeep(Stuck):
    pass


@cache
def _methods_of(actions: Any) -> dict[Any, Any]:
    return {alias: getattr(actions, alias) for alias in _ALIASES}


def run(tokens: Tokens, first: int, actions: Actions) -> None:
    """Parse statements from a token to the end."""
    methods = _methods_of(cast(Any, type(actions)))
    kinds = tokens.kinds
    context = _context()
    values: list[Any] = [None]
    position = first
    while True:
        kind = kinds[position]
        reductions, after = context.steps.get(kind) or _settle(context, tokens, position)
        if reductions:
            actions.ahead = position
            for size, alias in reductions:
                if size == 1:
                    values[-1] = methods[alias](actions, values[-1])
                elif size == 3:
                    last, middle = values.pop(), values.pop()
                    values[-1] = methods[alias](actions, values[-1], middle, last)
                elif size:
                    values[-size:] = (methods[alias](actions, *values[-size:]),)
                else:
                    values.append(None)
        if after is None:
            return
        if kind == "WORD" and after.shortcut:
            (signs, before, alias), stack = after.shortcut
            if (
                kinds[position + 1] in signs
                and kinds[position + 2] in _PLAIN
                and kinds[position + 3] in before
            ):
                values.append(methods[alias](actions, position))
                context, position = _contexts.get(stack) or _context(stack), position + 3
                continue
        context = after
        values.append(position)
        position += 1


def _settle(context: _Context, tokens: Tokens, position: int) -> _Step:
    if len(context.stack) > _MAX_STACK:
        raise TooDeep(position)
    kind = tokens.kinds[position]
    terminal = _likeliest(context, tokens, position, position + _HORIZON)
    step = context.step(terminal)
    if step is None:
        raise Stuck(position)
    if terminal not in _PHRASES and sum(1 for each in readings(kind) if context.step(each)) == 1:
        context.steps[kind] = step
    else:
        tokens.kinds[position] = terminal
    return step


def _options(context: _Context, tokens: Tokens, position: int) -> dict[str, int]:
    """The terminals that a token can be here, each with the position of the token after it or its phrase."""
    kind = tokens.kinds[position]
    options = {}
    for terminal in filter(context.step, readings(kind)):
        if terminal in _PHRASES and kind != terminal:
            phrase = tokens.phrase_at(position)
            if phrase and phrase.terminal == terminal:
                options[terminal] = position + len(phrase.words)
        elif terminal != "WORD" or kind[1:] not in BEFORE_PARENTHESES or tokens.kinds[position + 1] != "OPEN":
            options[terminal] = position + 1
    return options


def _likeliest(context: _Context, tokens: Tokens, position: int, horizon: int) -> str:
    """Of the readings of a token, the one that gets furthest. A phrase takes its other words with it."""
    kind = tokens.kinds[position]
    if kind[0] != KEYWORD_MARK:
        return kind
    options = _options(context, tokens, position)
    allowed = list(options)
    if not allowed:
        return next(terminal for terminal in readings(kind) if terminal not in _PHRASES)
    if "ROLE" in allowed and tokens.opens_line(position) and not tokens.opens_line(position + 1):
        allowed.reverse()  # This `OPCIONAL` more likely starts a list than ends an `ATRIBUTO`.
    if (
        "BETWEEN" in allowed
        and tokens.kinds[position + 1] == "MINUS"
        and not tokens.space_before(position + 2)
    ):
        allowed.reverse()  # In `a is between -1 and 5`, nothing is subtracted.
    terminal = allowed[0]
    if len(allowed) > 1:
        reach = {each: _reach(context.after(each), tokens, options[each], horizon) for each in allowed}
        terminal = max(allowed, key=reach.__getitem__)
        if terminal == "NO" and reach.get("WORD") == reach["NO"]:
            if _no_is_a_name(context, tokens, position, horizon):
                return "WORD"
            tokens.doubtful_negations.add(position)
    if terminal in _PHRASES:
        tokens.kinds[position : options[terminal]] = [terminal] + ["MORE"] * (
            options[terminal] - position - 1
        )
    return terminal


def _no_is_a_name(context: _Context, tokens: Tokens, position: int, horizon: int) -> bool:
    """For a `no` that gets equally far as a negation and as a name.

    It is a name if a function needs a value there, or if only that reading is valid in format version 1.
    """
    if tokens.kinds[position + 1] == "MINUS":
        called = CALLED.get(fold(tokens.texts[position - 2])) if tokens.texts[position - 1] == "(" else None
        return tokens.kinds[position - 1] == "COMMA" or bool(called and not called.takes_test)
    as_name, as_negation = (
        _reach(context.after(each), tokens, position + 1, horizon, version=1) for each in ("WORD", "NO")
    )
    return as_name > as_negation


def _reach(context: _Context | None, tokens: Tokens, position: int, horizon: int, version: int = 2) -> int:
    """How far the best reading of the tokens from `position` gets, up to the `horizon`."""
    if context is None or position >= horizon:
        return horizon
    reach = position
    for terminal, following in _options(context, tokens, position).items():
        if version == 2 or _is_in_version_1(context, tokens, position, terminal):
            reach = max(reach, _reach(context.after(terminal), tokens, following, horizon, version))
            if reach == horizon:
                break
    return reach


def _is_in_version_1(context: _Context, tokens: Tokens, position: int, terminal: str) -> bool:
    """It had fewer keywords, no `es entre` or `es en`, and only a name after `contiene`."""
    if terminal != "WORD" and tokens.kinds[position][1:] in KEYWORDS_OF_VERSION_2:
        return False
    if terminal == "INFIX":
        return not {"WORD", "STRING"}.isdisjoint(readings(tokens.kinds[position + 1]))
    step = context.step(terminal)
    return not step or {(1, "affirmed"), (2, "denied")}.isdisjoint(step[0])


def starts_statement(tokens: Tokens, position: int, length: int) -> bool:
    """Whether that many tokens from this one are the start of a statement."""
    return _reach(_context(), tokens, position, position + length) == position + length


def trace(tokens: Tokens, first: int, stop: int) -> tuple[list[str], set[str]]:
    """From the start of a statement up to `stop`: what each token is, and what may come next.

    It ends early, with fewer terminals, at a token that is not allowed.
    """
    context = _context()
    read = []
    for position in range(first, stop):
        terminal = _likeliest(context, tokens, position, min(position + _HORIZON, stop))
        after = context.after(terminal)
        if after is None:
            break
        context = after
        read.append(terminal)
    return read, set(filter(context.step, TERMINALS))


def terminals_of(tokens: Tokens) -> list[str]:
    """What each token is, up to `END`, in text that may hold mistakes."""
    context = _context()
    terminals = []
    for position in range(tokens.kinds.index(END) + 1):
        terminal = _likeliest(context, tokens, position, position + _HORIZON)
        context = context.after(terminal) or _context().after(terminal) or context
        terminals.append(terminal)
    return terminals
