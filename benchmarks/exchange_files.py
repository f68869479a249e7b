"""Files of each kind that `import` reads, with any number of rules."""

from __future__ import annotations

import io
import random
from xml.sax.saxutils import escape

import xlsxwriter

ZONES = ("north", "south", "east", "west")


def bands(count: int) -> list[list[str]]:
    """Rows that never overlap: a range of postcodes, a zone and a fee."""
    chance = random.Random(0)
    return [
        [f"[{10 * at}..{10 * at + 10})", f'"{chance.choice(ZONES)}"', str(chance.randrange(1, 900))]
        for at in range(count)
    ]


def _table(count: int, policy: str) -> list[list[str]]:
    rows = [[str(at), code, zone.strip('"'), fee] for at, (code, zone, fee) in enumerate(bands(count), 1)]
    return [[policy, "IF code", "IF zone", "THEN fee"], *rows]


def csv_table(count: int, policy: str = "U") -> bytes:
    return "".join(";".join(row) + "\n" for row in _table(count, policy)).encode()


def workbook(count: int) -> bytes:
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate(_table(count, "U")):
            sheet.write_row(at, 0, row)
    return file.getvalue()


def drools(count: int) -> bytes:
    header = "RuleTable Fees;;\nCONDITION;CONDITION;ACTION\n$o: Order;$o: Order;\n"
    header += "code >= $1 && < $2;zone;$o.setFee($param)\nCode;Zone;Fee\n"
    rows = (f"{10 * at}, {10 * at + 10};{ZONES[at % 4]};{at % 900}\n" for at in range(count))
    return (header + "".join(rows)).encode()


def _dmn(decisions: str) -> bytes:
    opening = '<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" name="m" namespace="urn:m">'
    return f"{opening}{decisions}</definitions>".encode()


def dmn_table(count: int, policy: str = "UNIQUE") -> bytes:
    inputs = "".join(
        f'<input><inputExpression typeRef="{kind}"><text>{name}</text></inputExpression></input>'
        for name, kind in (("code", "number"), ("zone", "string"))
    )
    tags = ("inputEntry", "inputEntry", "outputEntry")
    rules = "".join(
        f"<rule>{''.join(f'<{tag}><text>{cell}</text></{tag}>' for tag, cell in zip(tags, row, strict=True))}</rule>"
        for row in bands(count)
    )
    return _dmn(
        f'<decision id="fee" name="fee"><decisionTable hitPolicy="{policy}">'
        f"{inputs}<output/>{rules}</decisionTable></decision>"
    )


def dmn_chain(count: int) -> bytes:
    """Decisions in FEEL, each of which reads the one before."""
    decisions = [
        '<decision id="d0" name="d0"><literalExpression><text>base * 2</text></literalExpression></decision>'
    ]
    for at in range(1, count):
        feel = escape(f"if d{at - 1} < {at} and age > 18 then d{at - 1} + 3 else d{at - 1} * 0.9")
        decisions.append(
            f'<decision id="d{at}" name="d{at}"><informationRequirement><requiredDecision href="#d{at - 1}"/>'
            f"</informationRequirement><literalExpression><text>{feel}</text></literalExpression></decision>"
        )
    return _dmn("".join(decisions))


def pmml_tree(leaves: int) -> bytes:
    def node(low: int, high: int, predicate: str, depth: int) -> str:
        middle, inner = (low + high) // 2, ""
        for operator, ends in (("lessThan", (low, middle)), ("greaterOrEqual", (middle, high))):
            test = f'<SimplePredicate field="x{depth % 4}" operator="{operator}" value="{middle}"/>'
            inner += node(*ends, test, depth + 1) if high - low > 1 else ""
        return f'<Node score="c{low % 5}">{predicate}{inner}</Node>'

    fields = "".join(f'<DataField name="x{at}" dataType="double"/>' for at in range(4))
    tree = f'<TreeModel functionName="classification">{node(0, leaves, "<True/>", 0)}</TreeModel>'
    return f"<PMML><DataDictionary>{fields}</DataDictionary>{tree}</PMML>".encode()


def jrip(count: int) -> bytes:
    chance = random.Random(0)
    rules = "".join(
        f"(x{chance.randrange(9)} >= {chance.random():.4f}) and (zone = {chance.choice(ZONES)})"
        f" => class=c{at % 5} (9.0/1.0)\n"
        for at in range(count)
    )
    return f"JRIP rules:\n===========\n\n{rules} => class=c0 (9.0/1.0)\n".encode()
