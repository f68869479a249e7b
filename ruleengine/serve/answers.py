"""What the service answers about one case, as plain functions of the rules and a request's body."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from time import monotonic
from typing import Any

from ruleengine.engine.explain.report import report
from ruleengine.engine.result import Result
from ruleengine.language.diagnostics import Diagnostic, RuleError
from ruleengine.language.messages import msg
from ruleengine.policy import interview
from ruleengine.serve import form, goals
from ruleengine.serve.bodies import Refusal, decoded, described, encoded, refusing, worded
from ruleengine.serve.description import as_decision_table, describe
from ruleengine.serve.live import Served
from ruleengine.serve.log import lines_for
from ruleengine.serve.queries import Answer, Keys, Query, is_basket, query_in, rules_for

# The topics that show someone a decision, which is then logged.
_DECIDING = ("explain", "report", "ask")


def decision(result: Result, ruleset: str | None) -> dict[str, Any]:
    return {
        "conclusions": result.conclusions,
        "fired": result.fired,
        "undecided": result.undecided,
        "ruleset": ruleset,
    }


def _run(served: Served, facts: Any, **where: int) -> Result:
    if not isinstance(facts, dict) and not (served.engine.plan.basket and is_basket(facts)):
        raise Refusal(422, [described(Diagnostic(msg("facts must be a JSON object"))) | where])
    try:
        return served.engine.run(facts)
    except RuleError as error:
        raise Refusal.of(error, **where) from None


class TooSlow(Exception):
    pass


def decide(served: Served, body: bytes, keys: Keys, seconds: float = math.inf) -> Answer:
    """Decides one record or a list of them. A list that takes over `seconds` raises `TooSlow`."""
    given = decoded(body)
    if isinstance(given, list) and not (given and served.engine.plan.basket and is_basket(given)):
        answers, deadline = [], monotonic() + seconds
        for index, facts in enumerate(given):
            if monotonic() > deadline:
                raise TooSlow
            answers.append(decision(_run(served, facts, index=index), served.hash))
        text = encoded(answers)
    else:
        given, answers = [given], [decision(_run(served, given), served.hash)]
        text = encoded(answers[0])
    if keys is None:
        return Answer(text)
    records = (dict.fromkeys(facts, True) if isinstance(facts, list) else facts for facts in given)
    return Answer(text, lines_for(served.engine, keys, zip(records, answers, strict=True)))


def ask(served: Served, topic: str, query: Query | bytes, keys: Keys = None) -> Answer:
    if isinstance(query, bytes):
        query = query_in(decoded(query), Query)
    with refusing():
        content = TOPICS[topic](rules_for(query, served), query)
        if keys is None or query.draft is not None or topic not in _DECIDING or content.get("question"):
            return Answer(worded(content))
        return Answer(worded(content), _logged(served, topic, query, keys))


def _logged(served: Served, topic: str, query: Query, keys: Collection[str]) -> bytes:
    facts = form.facts_in(served.engine.plan, query)
    # Two queries of the page are not new decisions: its empty form, and "why not" about one that it has shown.
    is_about_another = topic != "ask" and (query.goal or query.typed_goal)
    if is_about_another or all(value is None for value in facts.values()):
        return b""
    answer = decision(served.engine.run(facts), served.hash) | {"via": "ask" if topic == "ask" else "page"}
    return lines_for(served.engine, keys, [(facts, answer)])


def _result(served: Served, query: Query) -> Result:
    return form.run(served.engine, form.facts_in(served.engine.plan, query))


def _explain(served: Served, query: Query) -> dict[str, Any]:
    result = _result(served, query)
    trace = result.trace
    if goal := goals.goal_in(served.engine.plan, query):
        explanation = trace.why_not(*next(iter(goal.items())), query.lang)
    else:
        explanation = trace.why(query.why, query.lang)
    return decision(result, served.hash) | {"explanation": explanation.to_dict(), "rules": trace.outcomes()}


def _report(served: Served, query: Query) -> dict[str, Any]:
    result = _result(served, query)
    return {"html": report(served.engine.rules, result, result.why(None, query.lang), served.hash)}


def _interview(served: Served, query: Query) -> dict[str, Any]:
    turn = interview.ask(served.engine, form.facts_in(served.engine.plan, query), query.goal)
    answer = {
        "goal": turn.goal,
        "question": turn.question and turn.question.to_dict(),
        "ruleset": served.hash,
    }
    if turn.question or not turn.result:
        return answer
    explanation = turn.result.why(turn.goal[0] if len(turn.goal) == 1 else None, query.lang)
    return answer | decision(turn.result, served.hash) | {"explanation": explanation.to_dict()}


TOPICS: dict[str, Callable[[Served, Query], dict[str, Any]]] = {
    "rules": lambda served, query: describe(served),
    "decision-table": lambda served, query: as_decision_table(served),
    "case": lambda served, query: {"facts": form.in_form(served.engine.plan, query.facts)},
    "explain": _explain,
    "report": _report,
    "how-to": goals.how_to,
    "ask": _interview,
}
