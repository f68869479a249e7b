"""What the service answers, as plain functions of the rules and a request's body."""

from __future__ import annotations

import base64
import hashlib
import io
import math
from collections.abc import Callable, Collection, Iterator
from time import monotonic
from typing import Any, Literal, NamedTuple, cast

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, ValidationError, field_validator

from ruleengine.api import parse
from ruleengine.batch.columns import FIRED, MISSING
from ruleengine.data.cells import plain_value
from ruleengine.data.facts import read_fact
from ruleengine.data.options import ReadOptions
from ruleengine.engine.engine import Engine
from ruleengine.engine.explain.changes import explain_changes
from ruleengine.engine.explain.report import report
from ruleengine.engine.result import Result
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.values import Language
from ruleengine.policy import interview
from ruleengine.serve.description import describe
from ruleengine.serve.journal import Decisions, lines_for
from ruleengine.serve.live import Served
from ruleengine.serve.messages import Refusal, decoded, encoded

MOST_SCRATCH_CHARACTERS = 1 << 20
ROWS_TO_A_PAGE = 50
# The fields to log though no rule reads them, or None if nothing is to be logged.
Keys = Collection[str] | None


class Answer(NamedTuple):
    """`lines` are for the log. If they are the rows of a file, `table` tells that file from others."""

    body: bytes
    lines: bytes = b""
    table: str | None = None


class Question(BaseModel):
    """What the page asks. `typed` are facts as a person typed them, and `scratch` stands in for the rules."""

    model_config = ConfigDict(extra="forbid")

    facts: dict[str, Any] = {}
    typed: dict[str, str] = {}
    lang: Language | None = None
    scratch: str | None = Field(default=None, max_length=MOST_SCRATCH_CHARACTERS)
    why: str | None = None
    goal: dict[str, Any] = {}
    fixed: list[str] = []
    file: Base64Bytes = b""
    name: str = ""
    reading: dict[Literal["separator", "decimal", "date_format", "sheet"], str] = {}
    first_row: int = Field(default=0, ge=0)
    format: Literal["csv", "xlsx"] = "csv"

    @field_validator("goal", mode="before")
    @classmethod
    def _names_alone(cls, goal: Any) -> Any:
        names = [goal] if isinstance(goal, str) else goal
        return dict.fromkeys(names, True) if _is_basket(names) else goal


def _decision(result: Result, ruleset: str | None) -> dict[str, Any]:
    return {
        "conclusions": result.conclusions,
        "fired": result.fired,
        "undecided": result.undecided,
        "ruleset": ruleset,
    }


def _run(served: Served, facts: Any, **where: int) -> Result:
    if not isinstance(facts, dict) and not (served.engine.plan.basket and _is_basket(facts)):
        raise Refusal(
            422, [{"attribute": None, "message": "facts must be a JSON object", "hint": None, **where}]
        )
    try:
        return served.engine.run(facts)
    except RuleError as error:
        raise Refusal.of(error, **where) from None


def _is_basket(facts: Any) -> bool:
    return isinstance(facts, list) and all(isinstance(item, str) for item in facts)


class TooSlow(Exception):
    pass


def decide(served: Served, body: bytes, keys: Keys, seconds: float = math.inf) -> Answer:
    """For one record or a list of them. A list is given up after `seconds`."""
    given = decoded(body)
    if isinstance(given, list) and not (given and served.engine.plan.basket and _is_basket(given)):
        answers, deadline = [], monotonic() + seconds
        for index, facts in enumerate(given):
            if monotonic() > deadline:
                raise TooSlow
            answers.append(_decision(_run(served, facts, index=index), served.hash))
        text = encoded(answers)
    else:
        given, answers = [given], [_decision(_run(served, given), served.hash)]
        text = encoded(answers[0])
    if keys is None:
        return Answer(text)
    records = (dict.fromkeys(facts, True) if isinstance(facts, list) else facts for facts in given)
    return Answer(text, lines_for(served.engine, keys, zip(records, answers, strict=True)))


def ask(served: Served, topic: str, question: Question | bytes, keys: Keys = None) -> Answer:
    try:
        if isinstance(question, bytes):
            question = question_in(decoded(question))
        if question.scratch is not None:
            served, keys = Served(Engine(parse(question.scratch)), "scratch", question.scratch), None
        content = TOPICS[topic](served, question)
        body, via = encoded(content), "ask" if topic == "ask" else "page"
        if keys is None or topic not in _DECISIONS or content.get("question"):
            return Answer(body)
        made = ((facts, {**answer, "via": via}) for facts, answer in _DECISIONS[topic](served, question))
        table = f"{served.hash} {question.reading} {hashlib.sha256(question.file).hexdigest()}"
        return Answer(body, lines_for(served.engine, keys, made), table if question.file else None)
    except RuleError as error:
        raise Refusal.of(error) from None


def question_in(fields: Any) -> Question:
    try:
        return Question.model_validate(fields)
    except ValidationError as error:
        faults = error.errors(include_input=False)
        messages = (f"{'.'.join(map(str, fault['loc'])) or 'the body'}: {fault['msg']}" for fault in faults)
        raise Refusal(
            422, [{"attribute": None, "message": message, "hint": None} for message in messages]
        ) from None


def _facts(engine: Engine, question: Question) -> dict[str, Any]:
    reading = ReadOptions(decimal="," if question.lang == "es" else ".")
    kinds = engine.column_kinds([*question.facts, *question.typed]) if question.typed else {}
    typed = {name: read_fact(text.strip(), kinds.get(name), reading) for name, text in question.typed.items()}
    return question.facts | typed


def _explain(served: Served, question: Question) -> dict[str, Any]:
    result = served.engine.run(_facts(served.engine, question))
    trace = result.trace
    if question.goal:
        attribute, value = next(iter(question.goal.items()))
        explanation = trace.why_not(attribute, value, question.lang)
    else:
        explanation = trace.why(question.why, question.lang)
    return _decision(result, served.hash) | {"explanation": explanation.to_dict(), "rules": trace.outcomes()}


def _report(served: Served, question: Question) -> dict[str, Any]:
    result = served.engine.run(_facts(served.engine, question))
    page = report(served.engine.rules, result, result.why(None, question.lang), served.hash)
    return {"file": base64.b64encode(page.encode(errors="replace")).decode()}


def _how_to(served: Served, question: Question) -> dict[str, Any]:
    from ruleengine.check import how_to

    engine, facts = served.engine, _facts(served.engine, question)
    changes = how_to(engine.rules, facts, question.goal, question.fixed)
    told = explain_changes(engine.plan, engine.run(facts).facts, question.goal, changes, question.lang)
    return {"changes": changes, "explanation": told.to_dict(), "ruleset": served.hash}


def _interview(served: Served, question: Question) -> dict[str, Any]:
    turn = interview.ask(served.engine, _facts(served.engine, question), question.goal)
    answer = {
        "goal": turn.goal,
        "question": turn.question and turn.question.to_dict(),
        "ruleset": served.hash,
    }
    if turn.question or not turn.result:
        return answer
    explanation = turn.result.why(turn.goal[0] if len(turn.goal) == 1 else None, question.lang)
    return answer | _decision(turn.result, served.hash) | {"explanation": explanation.to_dict()}


def _table(served: Served, question: Question, whole: bool = False) -> dict[str, Any]:
    from ruleengine.batch.file import RunOptions, decide_file
    from ruleengine.data.originals import exact_texts
    from ruleengine.data.read import read_frame
    from ruleengine.data.source import Upload
    from ruleengine.data.write import write_stream

    upload, reading = (
        Upload(question.name, question.file),
        ReadOptions(**cast(dict[str, Any], question.reading)),
    )
    with decide_file(served.engine, upload, reading, RunOptions()) as decided:
        if whole:
            file, dialect = io.BytesIO(), decided.reader.dialect
            write_stream(
                decided.results(question.format, dialect),
                file,
                question.format,
                dialect,
                decided.verbatim(question.format),
            )
            return {"file": base64.b64encode(file.getvalue()).decode()}
        rows: list[list[str]] = []
        columns, passed = [], 0
        for chunk in decided.results("table"):
            shown = chunk.slice(max(0, question.first_row - passed), ROWS_TO_A_PAGE - len(rows))
            rows += map(list, zip(*(exact_texts(each).fill_null("") for each in shown), strict=True))
            columns, passed = chunk.columns, passed + chunk.height
    typed = read_frame(upload, reading, served.engine.column_kinds).frame
    used = list(served.engine.column_kinds(typed.columns))
    facts = typed.slice(question.first_row, ROWS_TO_A_PAGE).iter_rows(named=True)
    return {
        "columns": columns,
        "added": [name for name in columns if name not in decided.given],
        "rows": rows,
        "facts": [
            {served.engine.plan.names.spell(name): plain_value(row[name]) for name in used} for row in facts
        ],
        "total": decided.rows,
        "undecided": decided.undecided,
        "page_size": ROWS_TO_A_PAGE,
    }


def _one_decision(served: Served, question: Question) -> Decisions:
    facts = _facts(served.engine, question)
    # The page asks about its empty form, and about other results of a decision that it has shown.
    if question.goal or all(value is None for value in facts.values()):
        return []
    return [(facts, _decision(served.engine.run(facts), served.hash))]


def _row_decisions(served: Served, question: Question) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    from ruleengine.data.read import read_frame
    from ruleengine.data.source import Upload

    if question.first_row:
        return
    engine, reading = served.engine, ReadOptions(**cast(dict[str, Any], question.reading))
    frame = read_frame(Upload(question.name, question.file), reading, engine.column_kinds).frame
    decided = engine.run_table(frame, details=True)
    for facts, row in zip(frame.iter_rows(named=True), decided.iter_rows(named=True), strict=True):
        fired, missing = row.pop(FIRED), row.pop(MISSING)
        if missing:
            yield facts, _decision(engine.run(facts), served.hash)
        else:
            conclusions = {name: value for name, value in row.items() if value is not None and value != []}
            yield facts, {"conclusions": conclusions, "fired": fired, "undecided": {}, "ruleset": served.hash}


# The decisions that the page makes with each topic.
_DECISIONS: dict[str, Callable[[Served, Question], Decisions]] = {
    "explain": _one_decision,
    "report": _one_decision,
    "ask": lambda served, question: _one_decision(served, question.model_copy(update={"goal": {}})),
    "table": _row_decisions,
    "download": _row_decisions,
}
TOPICS: dict[str, Callable[[Served, Question], dict[str, Any]]] = {
    "rules": lambda served, question: describe(served),
    "explain": _explain,
    "report": _report,
    "how-to": _how_to,
    "ask": _interview,
    "table": _table,
    "download": lambda served, question: _table(served, question, whole=True),
}
