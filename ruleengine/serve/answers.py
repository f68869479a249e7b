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
from ruleengine.serve.description import as_decision_table, describe
from ruleengine.serve.journal import lines_for
from ruleengine.serve.live import Served
from ruleengine.serve.messages import Refusal, decoded, described, encoded, refusing, worded
from ruleengine.serve.questions import Answer, Keys, Question, is_basket, question_in, rules_for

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
    """For one record or a list of them. A list is given up after `seconds`."""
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


def ask(served: Served, topic: str, question: Question | bytes, keys: Keys = None) -> Answer:
    if isinstance(question, bytes):
        question = question_in(decoded(question), Question)
    with refusing():
        content = TOPICS[topic](rules_for(question, served), question)
        if keys is None or question.scratch is not None or topic not in _DECIDING or content.get("question"):
            return Answer(worded(content))
        return Answer(worded(content), _logged(served, topic, question, keys))


def _logged(served: Served, topic: str, question: Question, keys: Collection[str]) -> bytes:
    facts = form.facts_in(served.engine.plan, question)
    # The page asks about its empty form, and about other results of a decision that it has shown.
    is_about_another = topic != "ask" and (question.goal or question.typed_goal)
    if is_about_another or all(value is None for value in facts.values()):
        return b""
    answer = decision(served.engine.run(facts), served.hash) | {"via": "ask" if topic == "ask" else "page"}
    return lines_for(served.engine, keys, [(facts, answer)])


def _result(served: Served, question: Question) -> Result:
    return form.run(served.engine, form.facts_in(served.engine.plan, question))


def _explain(served: Served, question: Question) -> dict[str, Any]:
    result = _result(served, question)
    trace = result.trace
    if goal := goals.goal_in(served.engine.plan, question):
        explanation = trace.why_not(*next(iter(goal.items())), question.lang)
    else:
        explanation = trace.why(question.why, question.lang)
    return decision(result, served.hash) | {"explanation": explanation.to_dict(), "rules": trace.outcomes()}


def _report(served: Served, question: Question) -> dict[str, Any]:
    result = _result(served, question)
    return {"html": report(served.engine.rules, result, result.why(None, question.lang), served.hash)}


def _interview(served: Served, question: Question) -> dict[str, Any]:
    turn = interview.ask(served.engine, form.facts_in(served.engine.plan, question), question.goal)
    answer = {
        "goal": turn.goal,
        "question": turn.question and turn.question.to_dict(),
        "ruleset": served.hash,
    }
    if turn.question or not turn.result:
        return answer
    explanation = turn.result.why(turn.goal[0] if len(turn.goal) == 1 else None, question.lang)
    return answer | decision(turn.result, served.hash) | {"explanation": explanation.to_dict()}


TOPICS: dict[str, Callable[[Served, Question], dict[str, Any]]] = {
    "rules": lambda served, question: describe(served),
    "decision-table": lambda served, question: as_decision_table(served),
    "case": lambda served, question: {"facts": form.in_form(served.engine.plan, question.facts)},
    "explain": _explain,
    "report": _report,
    "how-to": goals.how_to,
    "ask": _interview,
}
