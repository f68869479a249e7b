"""The JSON and YAML forms, as pydantic models that turn into syntax nodes."""

from __future__ import annotations

import datetime
import re
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, TypeAlias, Union

from pydantic import AfterValidator, BaseModel, ConfigDict, Discriminator, Field, Tag, model_validator
from typing_extensions import TypeAliasType

from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.functions import FUNCTIONS
from ruleengine.language.lexer import PATTERNS
from ruleengine.language.literals import read_instant, read_time
from ruleengine.language.messages import msg
from ruleengine.language.table_cells import stored_column
from ruleengine.language.templates import MAX_DECIMALS
from ruleengine.language.values import Kind, Language


def _exact(number: float) -> float:
    if not abs(number) <= 1.7976931348623157e308 or float(number) != number:
        raise ValueError(msg("this number cannot be held exactly"))
    return float(number)


def _word(name: str) -> str:
    if not re.fullmatch(PATTERNS["WORD"], name):
        raise ValueError(msg("a function's name is one word"))
    return name


Word = Annotated[str, AfterValidator(_word)]
StoredNumber = Annotated[int | float, AfterValidator(_exact)]
Loose = Field(strict=False)


class Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, defer_build=True)


def _node(stored: Any) -> Any:
    if isinstance(stored, list):
        return tuple(map(_node, stored))
    if isinstance(stored, Stored):
        return stored.node()  # type: ignore[attr-defined]
    if isinstance(stored, bool):
        return ast.Boolean(stored)
    if isinstance(stored, str):
        return ast.Text(stored)
    return None if stored is None else ast.Number(stored)


def _one_of(what: str, **forms: Any) -> Any:
    """A union whose member is told by a key that only it has, or by the type of a plain value."""

    def form_of(stored: Any) -> str | None:
        if isinstance(stored, dict):
            return next((f"<{key}>" for key in forms if key in stored), None)
        return f"<{'float' if type(stored) is int else type(stored).__name__}>"

    members = tuple(Annotated[form, Tag(f"<{key}>")] for key, form in forms.items())
    choice = Discriminator(
        form_of, custom_error_type="form", custom_error_message=msg("this is not {what}", what=what)
    )
    return Annotated[Union[members], choice]  # noqa: UP007


class QuotedText(Stored):
    """Text that a rule file would put in quotes, so that it is never taken for an attribute."""

    text: str

    def node(self) -> ast.Text:
        return ast.Text(self.text, quoted=True)


class Date(Stored):
    date: Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\d$"), AfterValidator(datetime.date.fromisoformat)]

    def node(self) -> ast.Date:
        return ast.Date(self.date)  # type: ignore[arg-type]


class Time(Stored):
    time: Annotated[str, Field(pattern=f"^{PATTERNS['TIME']}$")]

    def node(self) -> ast.Time:
        return ast.Time(read_time(self.time))


class Instant(Stored):
    instant: Annotated[str, Field(pattern=f"^{PATTERNS['INSTANT']}$")]

    def node(self) -> ast.Instant:
        return ast.Instant(read_instant(self.instant))


class Attribute(Stored):
    """An attribute's value; as a condition, the test that it is true."""

    attribute: str

    def node(self) -> ast.Attribute:
        return ast.Attribute(self.attribute)


class Negate(Stored):
    negate: Expression

    def node(self) -> ast.Negate:
        return ast.Negate(_node(self.negate))


class Arithmetic(Stored):
    """Operands joined left to right by operators of one level: + and -, or * and /, or a single ^."""

    operands: list[Expression] = Field(min_length=2)
    operators: list[Literal["+", "-", "*", "/", "^"]]

    @model_validator(mode="after")
    def _one_level(self) -> Self:
        if len(self.operators) != len(self.operands) - 1:
            raise ValueError(msg("there must be one operator between each two operands"))
        used = set(self.operators)
        if not (used <= {"+", "-"} or used <= {"*", "/"} or self.operators == ["^"]):
            raise ValueError(msg("the operators must be + and -, or * and /, or a single ^"))
        return self

    def node(self) -> ast.Arithmetic:
        return ast.Arithmetic(_node(self.operands), tuple(self.operators))


class Call(Stored):
    """A function of the language, by its English name."""

    function: CalledName
    arguments: list[Argument] = Field(min_length=1)

    def node(self) -> ast.Call:
        return ast.Call(self.function, _node(self.arguments))


class FunctionCall(Stored):
    """A function that the ruleset defines."""

    call: Word
    arguments: list[Expression] = Field(min_length=1)

    def node(self) -> ast.FunctionCall:
        return ast.FunctionCall(self.call, _node(self.arguments))


class Aggregate(Stored):
    aggregate: Annotated[ast.Reduction, Loose]
    of: Argument
    where: Condition | None = None

    def node(self) -> ast.Aggregate:
        return ast.Aggregate(self.aggregate, _node(self.of), _node(self.where))


class Placeholder(Stored):
    value: Expression
    decimals: int | None = Field(None, ge=0, le=MAX_DECIMALS)


class Template(Stored):
    template: list[TemplatePart]

    def node(self) -> ast.Template:
        return ast.Template(
            tuple(
                each if isinstance(each, str) else ast.Placeholder(_node(each.value), each.decimals)
                for each in self.template
            )
        )


class NewField(Stored):
    name: str
    value: Expression


class NewItem(Stored):
    fields: list[NewField] = Field(min_length=1)

    def node(self) -> ast.NewItem:
        return ast.NewItem(tuple(ast.Field(each.name, _node(each.value)) for each in self.fields))


class Compare(Stored):
    left: Expression
    operator: ast.Comparator
    right: Expression

    def node(self) -> ast.Compare:
        return ast.Compare(_node(self.left), self.operator, _node(self.right))


class Between(Stored):
    subject: Expression
    between: list[Expression] = Field(min_length=2, max_length=2)

    def node(self) -> ast.Between:
        return ast.Between(_node(self.subject), *_node(self.between))


class OneOf(Stored):
    subject: Expression
    one_of: list[Value] = Field(min_length=1)
    negated: bool = False

    def node(self) -> ast.OneOf:
        return ast.OneOf(_node(self.subject), _node(self.one_of), self.negated)


class Unknown(Stored):
    unknown: Subject
    negated: bool = False

    def node(self) -> ast.Unknown:
        subject = ast.Attribute(self.unknown) if isinstance(self.unknown, str) else _node(self.unknown)
        return ast.Unknown(subject, self.negated)


class Contains(Stored):
    attribute: str
    contains: str

    def node(self) -> ast.InfixTest:
        return ast.contains(ast.Attribute(self.attribute), self.contains)


class InfixTest(Stored):
    subject: Expression
    test: InfixName
    argument: Expression

    def node(self) -> ast.InfixTest:
        return ast.InfixTest(self.test, _node(self.subject), _node(self.argument))


class Not(Stored):
    operand: Condition = Field(alias="not")

    def node(self) -> ast.Not:
        return ast.Not(_node(self.operand))


class All(Stored):
    all: list[Condition] = Field(min_length=1)

    def node(self) -> ast.Condition:
        return ast.all_of(*_node(self.all))


class AnyOf(Stored):
    any: list[Condition] = Field(min_length=1)

    def node(self) -> ast.Condition:
        return ast.any_of(*_node(self.any))


class Conclusion(Stored):
    attribute: str
    operator: Literal["is", "=", "bare", "new"] = "is"
    value: Concluded

    @model_validator(mode="after")
    def _bare_is_boolean(self) -> Self:
        if self.operator == "bare" and not isinstance(self.value, bool):
            raise ValueError(msg("the value of a bare conclusion is true or false"))
        if (self.operator == "new") != isinstance(self.value, NewItem):
            raise ValueError(msg("the operator new and a value with fields go together"))
        return self

    def node(self) -> ast.Conclusion:
        return ast.Conclusion(ast.Attribute(self.attribute), _node(self.value), self.operator)


class Rule(Stored):
    """Without `if`, it always holds, or is a default."""

    name: str | None = None
    priority: int = 0
    default: bool = False
    condition: Condition | None = Field(None, alias="if")
    then: list[Conclusion] = Field(min_length=1)
    figures: dict[str, Figure] = {}
    because: Reason | None = None

    @model_validator(mode="after")
    def _default_has_no_condition(self) -> Self:
        if self.default and self.condition is not None:
            raise ValueError(msg("a default has no condition"))
        return self

    def node(self) -> ast.Rule:
        figures = tuple((name, float(value)) for name, value in self.figures.items())
        condition, then = _node(self.condition), _node(self.then)
        because = self.because if isinstance(self.because, str) else _node(self.because)
        return ast.Rule(condition, then, self.name, self.priority, self.default, figures, because)


class StrategyDeclaration(Stored):
    """With no attributes, it is for the whole ruleset."""

    strategy: Annotated[ast.Strategy, Loose]
    attributes: list[str] = []

    def node(self) -> ast.StrategyDeclaration:
        return ast.StrategyDeclaration(self.strategy, tuple(map(ast.Attribute, self.attributes)))


class AttributeDeclaration(Stored):
    attribute: str
    kind: Annotated[Kind, Loose] | None = None
    between: Bounds | None = None
    values: list[Value] = []
    open: bool = False
    roles: list[Annotated[ast.Role, Loose]] = []

    def node(self) -> ast.AttributeDeclaration:
        bounds, values = _node(self.between), _node(self.values)
        return ast.AttributeDeclaration(
            ast.Attribute(self.attribute), self.kind, bounds, values, self.open, tuple(self.roles)
        )


class RoleDeclaration(Stored):
    """With no attributes, it is for all."""

    role: Annotated[ast.Role, Loose]
    attributes: list[str] = []

    def node(self) -> ast.RoleDeclaration:
        return ast.RoleDeclaration(self.role, tuple(map(ast.Attribute, self.attributes)))


class TermDeclaration(Stored):
    term: str
    condition: Condition = Field(alias="if")

    def node(self) -> ast.TermDeclaration:
        return ast.TermDeclaration(self.term, _node(self.condition))


class HierarchyDeclaration(Stored):
    hierarchy: str
    children: list[str] = Field(min_length=1)

    def node(self) -> ast.HierarchyDeclaration:
        return ast.HierarchyDeclaration(self.hierarchy, tuple(self.children))


class QuestionDeclaration(Stored):
    question: str
    wording: str

    def node(self) -> ast.QuestionDeclaration:
        return ast.QuestionDeclaration(ast.Attribute(self.question), self.wording)


class BasketDeclaration(Stored):
    basket: Literal[True]

    def node(self) -> ast.BasketDeclaration:
        return ast.BasketDeclaration()


class RangeDistance(Stored):
    distance: str
    range: Bounds

    def node(self) -> ast.RangeDistance:
        return ast.RangeDistance(ast.Attribute(self.distance), *_node(self.range))


class DistanceRow(Stored):
    """A null value stands for an unknown one."""

    value: Value | None
    counts: list[StoredNumber] = Field(min_length=1)

    def node(self) -> tuple[ast.Value | None, tuple[float, ...]]:
        return _node(self.value), tuple(self.counts)


class TableDistance(Stored):
    distance: str
    rows: list[DistanceRow] = Field(min_length=1)

    def node(self) -> ast.TableDistance:
        return ast.TableDistance(ast.Attribute(self.distance), _node(self.rows))


class EachDeclaration(Stored):
    each: str
    source: str = Field(alias="in")

    def node(self) -> ast.EachDeclaration:
        return ast.EachDeclaration(self.each, ast.Attribute(self.source))


class FunctionDeclaration(Stored):
    function: Word
    parameters: list[str] = Field(min_length=1)
    body: Expression

    def node(self) -> ast.FunctionDeclaration:
        return ast.FunctionDeclaration(self.function, tuple(self.parameters), _node(self.body))


class Column(Stored):
    """Only a column of empty cells has no kind."""

    name: str
    kind: Literal["number", "text", "boolean", "date", "time", "datetime"] | None = None


class TableDeclaration(Stored):
    """A cell is null if it is empty. Dates and times are ISO text."""

    table: str
    columns: list[Column] = Field(min_length=1)
    rows: list[list[Any]]

    def node(self) -> ast.TableDeclaration:
        if any(len(row) != len(self.columns) for row in self.rows):
            raise RuleError(
                msg(
                    "each row of the table {table} needs {count} cells",
                    table=self.table,
                    count=len(self.columns),
                )
            )
        columns = (
            stored_column(
                each.name, Kind(each.kind) if each.kind else None, [row[position] for row in self.rows]
            )
            for position, each in enumerate(self.columns)
        )
        return ast.TableDeclaration(self.table, tuple(columns))


class RuleSet(Stored):
    """A ruleset of ruleengine."""

    version: Literal[1, 2]
    language: Language = "es"
    declarations: list[Declaration] = []
    rules: list[Rule]

    def node(self) -> ast.RuleSet:
        return ast.RuleSet(_node(self.rules), _node(self.declarations), self.language)


_BOUNDS = {"float": StoredNumber, "date": Date, "time": Time, "instant": Instant}
_VALUES = {"bool": bool, "str": str, "text": QuotedText, **_BOUNDS}
_EXPRESSIONS = {
    **_VALUES,
    "attribute": Attribute,
    "negate": Negate,
    "operands": Arithmetic,
    "function": Call,
    "call": FunctionCall,
    "aggregate": Aggregate,
    "template": Template,
}
_CONDITIONS = {
    "left": Compare,
    "all": All,
    "any": AnyOf,
    "between": Between,
    "one_of": OneOf,
    "unknown": Unknown,
    "contains": Contains,
    "attribute": Attribute,
    "not": Not,
    "test": InfixTest,
    "aggregate": Aggregate,
}

if TYPE_CHECKING:
    Value: TypeAlias = Any
    Expression: TypeAlias = Any
    Condition: TypeAlias = Any
    Argument: TypeAlias = Any
    Concluded: TypeAlias = Any
    Subject: TypeAlias = Any
    Reason: TypeAlias = Any
    TemplatePart: TypeAlias = Any
    CalledName: TypeAlias = Any
    InfixName: TypeAlias = Any
    Declaration: TypeAlias = Any
    Figure: TypeAlias = Any
    Bounds: TypeAlias = Any
else:
    Figure = _one_of(msg("a number"), float=StoredNumber, str=Literal["Infinity", "-Infinity"])
    Bounds = Annotated[
        list[_one_of(msg("a number, a date or a time"), **_BOUNDS)], Field(min_length=2, max_length=2)
    ]
    Value = TypeAliasType("Value", _one_of(msg("a value"), **_VALUES))
    Expression = TypeAliasType("Expression", _one_of(msg("a value or an expression"), **_EXPRESSIONS))
    Condition = TypeAliasType("Condition", _one_of(msg("a condition"), **_CONDITIONS))
    Argument = TypeAliasType(
        "Argument", _one_of(msg("an expression or a condition"), **(_CONDITIONS | _EXPRESSIONS))
    )
    Concluded = TypeAliasType(
        "Concluded", _one_of(msg("a value or an expression"), **_EXPRESSIONS, fields=NewItem)
    )
    Subject = _one_of(msg("an attribute's name or an aggregate"), str=str, aggregate=Aggregate)
    Reason = _one_of(msg("text or a template"), str=str, template=Template)
    TemplatePart = _one_of(msg("text or a value to put in it"), str=str, value=Placeholder)
    CalledName = Literal[tuple(name for name, function in FUNCTIONS.items() if not function.infix)]
    InfixName = Literal[tuple(name for name, function in FUNCTIONS.items() if function.infix)]
    Declaration = _one_of(
        msg("a declaration"),
        strategy=StrategyDeclaration,
        attribute=AttributeDeclaration,
        role=RoleDeclaration,
        term=TermDeclaration,
        hierarchy=HierarchyDeclaration,
        question=QuestionDeclaration,
        basket=BasketDeclaration,
        range=RangeDistance,
        each=EachDeclaration,
        function=FunctionDeclaration,
        table=TableDeclaration,
        rows=TableDistance,
    )
