"""The queries that requests carry, and the answers to them."""

from __future__ import annotations

from collections.abc import Collection
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from ruleengine.api import parse
from ruleengine.engine.engine import Engine
from ruleengine.language.diagnostics import Diagnostic
from ruleengine.language.messages import msg
from ruleengine.language.values import Language
from ruleengine.serve.bodies import Refusal, described
from ruleengine.serve.live import Served

MOST_DRAFT_CHARACTERS = 1 << 20
# The fields to log though no rule reads them, or None if nothing is to be logged.
Keys = Collection[str] | None
ReadingOption = Literal[
    "separator", "decimal", "date_format", "sheet", "encoding", "missing", "allow_missing", "key"
]
QueryType = TypeVar("QueryType", bound="Query")


class Answer(NamedTuple):
    """A response's body, and the lines to log before it is sent."""

    body: bytes
    lines: bytes = b""


class Query(BaseModel):
    """`typed` are facts as a person typed them, in the shape of `facts`, and `draft` stands in for the rules."""

    model_config = ConfigDict(extra="forbid")

    facts: dict[str, Any] = {}
    typed: dict[str, str | list[dict[str, Any]]] = {}
    lang: Language | None = None
    draft: str | None = Field(default=None, max_length=MOST_DRAFT_CHARACTERS)
    why: str | None = None
    goal: dict[str, Any] = {}
    typed_goal: dict[str, str] = {}
    fixed: list[str] = []

    @field_validator("goal", mode="before")
    @classmethod
    def _names_alone(cls, goal: Any) -> Any:
        names = [goal] if isinstance(goal, str) else goal
        return dict.fromkeys(names, True) if is_basket(names) else goal


class FileQuery(Query):
    """A query about a file that was uploaded before. `rows` says which of its rows are wanted."""

    upload: str
    reading: dict[ReadingOption, str] = {}
    rows: Literal["all", "undecided", "changed", "rejected"] = "all"
    first_row: int = Field(default=0, ge=0)
    number: int = Field(default=1, ge=1)
    format: Literal["csv", "xlsx"] = "csv"
    target: str = ""
    ignored: list[str] = []
    most_rules: int | None = Field(default=None, ge=1)


def is_basket(facts: Any) -> bool:
    return isinstance(facts, list) and all(isinstance(item, str) for item in facts)


def query_in(fields: Any, model: type[QueryType]) -> QueryType:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        faults = error.errors(include_input=False)
        messages = (
            msg(
                "{fault}: {fault2}",
                fault=".".join(map(str, fault["loc"])) or msg("the body"),
                fault2=fault["msg"],
            )
            for fault in faults
        )
        raise Refusal(422, [described(Diagnostic(message)) for message in messages]) from None


def rules_for(query: Query, served: Served) -> Served:
    """The query's draft if it has one, and else the rules in service."""
    if query.draft is None:
        return served
    return Served(_engine_of(query.draft), "borrador" if query.lang == "es" else "draft", query.draft)


@lru_cache(maxsize=1)
def _engine_of(draft: str) -> Engine:
    """The page sends the same draft with each query, until it is edited."""
    return Engine(parse(draft))
