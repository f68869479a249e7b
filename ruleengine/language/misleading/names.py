"""Words that are read as attributes where a value or a keyword was meant, and the other way round."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

from ruleengine.language import nodes
from ruleengine.language.diagnostics import Place
from ruleengine.language.literals import is_quoted, quote
from ruleengine.language.messages import msg
from ruleengine.language.misleading.context import Context, Edit, Misreading, place_of, written
from ruleengine.language.printer import print_bracketed, print_name
from ruleengine.language.values import fold

_JOINT = re.compile(r" +([yeouYEOU]|[aA]nd|[oO]r) +(?=\w)")
_OTHERWISE = {"sino", "else", "otherwise"}
_TRUTHS = {"cierto": "TRUE", "cierta": "TRUE", "verdadera": "TRUE", "verdad": "TRUE", "falsa": "FALSE"}
_NOTHING = {"nulo", "nula", "null", "nil", "nan", "vacio", "vacia", "empty", "blank", "desconocida"}
_LIKE_A_VALUE = r"[-+]?[0-9][0-9.,:/ T%€$-]*|[A-Z]{1,2}[0-9]*"
_LIKE_PROSE = r"(?s)\s.*|.*[\s:,=]|[\W_]*"


def find(context: Context) -> Iterator[Misreading]:
    yield from _split_values(context)
    yield from _otherwise(context)
    yield from _words_that_never_match(context)
    yield from _joined_text(context)
    yield from _quoted_bounds(context)


def _split_values(context: Context) -> Iterator[Misreading]:
    """`comunidad es Castilla y León` is about Castilla, and about a flag called León."""
    joints = [
        (value, joint)
        for value in context.every(nodes.Text)
        if (place := value.place)
        and (joint := _JOINT.match(place.source.text, place.end))
        and not value.quoted
    ]
    if not joints:
        return
    flags = {(id(place_of(flag).source), place_of(flag).start): flag for flag in _flags(context)}
    splits = [
        (value, joint, flag)
        for value, joint in joints
        if (flag := flags.get((id(place_of(value).source), joint.end())))
        and _reads_as_one_name(value.value, joint[1], flag.name, context.statement_of(value))
    ]
    # A flag that the ruleset also names on its own is surely one.
    elsewhere = Counter(fold(each.name) for each in context.every(nodes.Attribute))
    elsewhere.subtract(fold(flag.name) for _, _, flag in splits)
    for value, joint, flag in splits:
        if elsewhere[fold(flag.name)]:
            continue
        place = Place(place_of(value).source, place_of(value).start, place_of(flag).end)
        whole = place.source.text[place.start : place.end]
        keyword = "OR" if joint[1][0] in "oOuU" else "AND"
        yield Misreading(
            msg(
                "{whole} can be one value, or the value {value} and the attribute {flag}",
                whole=whole,
                value=value.value,
                flag=flag.name,
            ),
            place,
            msg(
                "write {whole} for one value, or {value} {keyword} {flag} for both",
                whole=quote(whole),
                value=value.value,
                keyword=keyword,
                flag=flag.name,
            ),
            (Edit(Place(place.source, *joint.span(1)), keyword),),
            keep_as_written=True,
        )


def _flags(context: Context) -> Iterator[nodes.Attribute]:
    joints: list[nodes.And | nodes.Or] = [*context.every(nodes.And), *context.every(nodes.Or)]
    for joined in joints:
        yield from (each for each in joined.operands if isinstance(each, nodes.Attribute) and each.place)
    yield from (each.attribute for each in context.every(nodes.Conclusion) if each.operator == "bare")


def _reads_as_one_name(first: str, joint: str, second: str, statement: nodes.Node) -> bool:
    """Both words have capitals, or the joint is in small letters where the rule's keywords are not."""
    if first[0].isupper() and second[0].isupper() and "." not in second:
        return True
    keywords = re.findall(
        r"(?i)\b(?:entonces|then|siempre|always|defecto|default|t[eé]rmino|term)\b", written(statement)
    )
    return joint in ("y", "e", "and") and any(map(str.isupper, keywords))


def _otherwise(context: Context) -> Iterator[Misreading]:
    """`SI NO ENTONCES` waits for an input called NO."""
    for rule in context.rules:
        flag = rule.condition
        if not isinstance(flag, nodes.Attribute) or not flag.place:
            continue
        if (fold(written(flag)) in ("no", "not") or fold(flag.name) in _OTHERWISE) and not context.is_known(
            flag
        ):
            yield Misreading(
                msg("{flag} is read as the name of an input here", flag=flag.name),
                flag.place,
                msg(
                    "start the rule with {default} for what holds otherwise, or declare {declaration} if it is "
                    "an input",
                    default=context.words["DEFAULT"],
                    declaration=context.declaration_for(flag),
                ),
                (context.declare(flag),),
                keep_as_written=True,
            )


def _words_that_never_match(context: Context) -> Iterator[Misreading]:
    """Another attribute's term, `cierto`, `nulo` and `""` are all compared as plain text."""
    terms = {fold(term.name): term for term in context.declarations_of(nodes.TermDeclaration)}
    spellings = {each.value for each in context.every(nodes.Text)}
    special = {*terms, *_TRUTHS, *_NOTHING, ""}
    suspects = {word for word in spellings if fold(word) in special or word == "None"}
    if not suspects:
        return
    vouched = _values_vouched_for(context)
    negated = _under_negation(context)
    for test, subject, value in _tested_values(context):
        word = fold(value.value)
        if value.value not in suspects or (value.quoted and word):
            continue
        if not vouched.isdisjoint([(fold(subject.name), word), (None, word)]):
            continue
        name, words = print_name(subject.name), context.words
        edit = Edit(place_of(value), quote(value.value))
        as_text = msg("or {quoted} for the text", quoted=quote(value.value))
        if word in terms:
            message = msg(
                "the term {value} is not about {subject}, so here it is plain text",
                value=value.value,
                subject=subject.name,
            )
            hint = msg(
                "define it for {name} too, as in {term} {value}: {name} > 0, ",
                name=name,
                term=words["TERM"],
                value=value.value,
            )
            hint += msg("or write {quoted} for the text", quoted=edit.text)
        elif word in _TRUTHS:
            message = msg("{value} is plain text, which true and false never match", value=value.value)
            hint = msg(
                "write {truth} for the truth value, {as_text}", truth=words[_TRUTHS[word]], as_text=as_text
            )
        elif _denies(test) != (id(test) in negated):
            continue  # It holds for every value and for no gap, as it says.
        else:
            message = msg(
                "{written} is plain text, which a missing value never matches", written=written(value)
            )
            hint = msg(
                "write {name} {is_} {unknown} for a missing value",
                name=name,
                is_=words["IS"],
                unknown=words["UNKNOWN"],
            )
            hint += msg(", {as_text}", as_text=as_text) if word else msg("; blank text counts as missing")
            edit = edit if word else _without_blanks(test, subject, context)
        yield Misreading(message, place_of(value), hint, (edit,))


_Test = nodes.Compare | nodes.OneOf


def _tested_values(context: Context) -> Iterator[tuple[_Test, nodes.Attribute, nodes.Text]]:
    tests: list[tuple[_Test, nodes.Expression, tuple[nodes.Expression, ...]]]
    tests = [(each, each.left, (each.right,)) for each in context.every(nodes.Compare)]
    tests += [(each, each.subject, each.values) for each in context.every(nodes.OneOf)]
    for test, subject, values in tests:
        if isinstance(subject, nodes.Attribute):
            yield from (
                (test, subject, each) for each in values if isinstance(each, nodes.Text) and each.place
            )


def _values_vouched_for(context: Context) -> set[tuple[str | None, str]]:
    """Each attribute with the words that the ruleset shows to be its own. None stands for any."""
    pairs: set[tuple[str | None, str]] = set()
    for each in context.declarations:
        match each:
            case nodes.AttributeDeclaration(attribute, values=values):
                pairs |= {(fold(attribute.name), fold(str(value.value))) for value in values}
            case nodes.TableDistance(attribute, rows):
                pairs |= {(fold(attribute.name), fold(str(value.value))) for value, _ in rows if value}
            case nodes.HierarchyDeclaration(parent, children):
                pairs |= {(None, fold(word)) for word in (parent, *children)}
            case nodes.TermDeclaration(name, condition):
                named = (node for node in nodes.walk(condition) if isinstance(node, nodes.Attribute))
                pairs |= {(fold(node.name), fold(name)) for node in named}
    for conclusion in context.every(nodes.Conclusion):
        if isinstance(conclusion.value, nodes.Text):
            pairs.add((fold(conclusion.attribute.name), fold(conclusion.value.value)))
    # A rule with counts from data has met its values there.
    counted = {id(rule) for rule in context.rules if {"support", "coverage"} <= dict(rule.figures).keys()}
    for test, subject, value in _tested_values(context):
        if id(context.statement_of(test)) in counted:
            pairs.add((fold(subject.name), fold(value.value)))
    return pairs


def _under_negation(context: Context) -> set[int]:
    """The nodes under an odd number of `NO`."""
    odd: set[int] = set()
    for negation in context.every(nodes.Not):
        odd ^= set(map(id, nodes.walk(negation.operand)))
    return odd


def _denies(test: _Test) -> bool:
    return test.negated if isinstance(test, nodes.OneOf) else test.operator in ("!=", "is not")


def _without_blanks(test: _Test, subject: nodes.Attribute, context: Context) -> Edit:
    """No value is blank, so the test is about its other values, or it is one that no value passes."""
    values = test.values if isinstance(test, nodes.OneOf) else ()
    others = tuple(each for each in values if not isinstance(each, nodes.Text) or fold(each.value))
    if others:
        return Edit(place_of(test), context.printer.condition(nodes.OneOf(subject, others, _denies(test))))
    sign = "=" if _denies(test) else "!="
    return Edit(place_of(test), f"{print_name(subject.name)} {sign} {print_bracketed(subject.name)}")


def _joined_text(context: Context) -> Iterator[Misreading]:
    """`"Su cuota es " + cuota` adds two inputs."""
    for total in context.every(nodes.Arithmetic):
        if set(total.operators) != {"+"}:
            continue
        prose = [
            each
            for each in total.operands
            if isinstance(each, nodes.Attribute) and each.place and re.fullmatch(_LIKE_PROSE, each.name)
            if not context.is_known(each)
        ]
        if prose:
            parts = (each.name if each in prose else nodes.Placeholder(each) for each in total.operands)
            yield Misreading(
                msg("{text} is read as the name of an input, since + only adds", text=written(prose[0])),
                place_of(prose[0]),
                msg(
                    "write {template} to build text, or declare {declaration} if it is an input",
                    template=context.printer.expression(nodes.Template(tuple(parts))),
                    declaration=context.declaration_for(prose[0]),
                ),
                tuple(map(context.declare, prose)),
            )


def _quoted_bounds(context: Context) -> Iterator[Misreading]:
    """`cp ENTRE "08000" Y "08999"` compares three inputs."""
    bounds = [bound for each in context.every(nodes.Between) for bound in (each.low, each.high)]
    for test in context.every(nodes.Compare):
        if type(test.right) is nodes.Attribute and test.operator[0] in "<>":
            bounds += (test.left, test.right) if _is_like_a_value(test.left) else (test.right,)
    for bound in bounds:
        if isinstance(bound, nodes.Attribute) and _is_like_a_value(bound) and not context.is_known(bound):
            value = _as_value(bound.name)
            words = context.words
            meant = (
                msg("write {value} for the value", value=value)
                if value
                else msg("list the values after {in_}", in_=words["IN"])
            )
            yield Misreading(
                msg("{bound} is read as the name of an input here", bound=written(bound)),
                place_of(bound),
                msg(
                    "{meant}, or declare {bound} if it is an input",
                    meant=meant,
                    bound=context.declaration_for(bound),
                ),
                (context.declare(bound),),
                keep_as_written=value is None,
            )


def _is_like_a_value(node: nodes.Expression) -> bool:
    return (
        isinstance(node, nodes.Attribute)
        and bool(node.place and re.fullmatch(_LIKE_A_VALUE, node.name))
        and is_quoted(written(node))
    )


def _as_value(text: str) -> str | None:
    """Quoted digits as the language writes that number, date or time."""
    if text[0].isalpha():
        return None
    if date := re.fullmatch(r"(\d\d?)[-/](\d\d?)[-/](\d{4})", text):
        return f"{date[3]}-{date[2]:0>2}-{date[1]:0>2}"
    if re.fullmatch(r"\d{4}[-/].*|\d+:.*", text):
        return text.replace("/", "-").replace(" ", "T")
    return re.sub(r"^0+(?=\d)|[ €$+]", "", text).replace(",", ".")
