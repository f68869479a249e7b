"""`ruleengine check --data`: how rules fare on real rows."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import astuple

import numpy as np

from ruleengine.check.reports import MOST_LISTED, listed
from ruleengine.cli import options, output, proofs
from ruleengine.data.records import printable, table_text
from ruleengine.language.ast import RuleSet
from ruleengine.language.messages import counted, msg, translated
from ruleengine.policy.usage import Usage, check_data


def run(rules: RuleSet, arguments: Namespace) -> int:
    usage = check_data(
        rules,
        arguments.data,
        target=arguments.target,
        reading=options.reading_options(arguments),
        allow_missing=arguments.allow_missing,
        layout=options.layout(arguments),
        set_aside=bool(arguments.rejects),
    )
    with proofs.rejects_written(usage.write_rejects, arguments):
        if proofs.wants_json(arguments):
            proofs.write_json(usage.to_dict(), arguments)
        else:
            uses = table_text(("rule", "held", "fired", "lost"), map(astuple, usage.rules))
            blocks = [uses, _open_rows(usage, arguments), *_drift(usage, arguments)]
            output.write_text("\n".join(filter(None, blocks)), arguments.output)
    idle = sum(not use.fired for use in usage.rules)
    left = len(np.unique(np.concatenate([[], *(gap.rows for gap in usage.open)])))
    output.note(
        *usage.notes,
        msg(
            "{rows}, {left:,} left open; {idle} never fired",
            rows=counted(usage.rows, msg("row"), msg("rows")),
            left=left,
            idle=counted(idle, msg("rule"), msg("rules")),
        ),
    )
    if usage.rejected:
        output.note(
            msg(
                "rows set aside in {rejects}: {rejected:,}",
                rejects=arguments.rejects,
                rejected=usage.rejected,
            )
            if arguments.rejects
            else msg(
                "rows left out, since the rules refuse their new values: {rejected:,}",
                rejected=usage.rejected,
            )
        )
    if usage.moved is not None:
        moved = len({each.rule for each in usage.moved})
        output.note(msg("learned rules that moved by more than chance: {moved:,}", moved=moved))
        if not usage.labelled:
            output.note(msg("there are no labels, so only coverage is compared; --target names their column"))
    return int(bool(usage.open or usage.moved or (usage.rejected and not arguments.rejects)))


def _open_rows(usage: Usage, arguments: Namespace) -> str:
    alike: dict[tuple[bool, bytes], list[str]] = {}
    lines = []
    for gap in usage.open:
        names = alike.setdefault((gap.undecided, gap.rows.tobytes()), [])
        if not names:
            lines.append((gap, names))
        names.append(gap.attribute)
    text = ""
    for gap, names in lines:
        few = arguments.all or len(gap.rows) <= MOST_LISTED
        numbers = list(map(str, gap.rows if few else gap.rows[: MOST_LISTED - 1]))
        more = [] if few else [msg("{count:,} more", count=len(gap.rows) - len(numbers))]
        rows = ", ".join(numbers) if arguments.all else listed([*numbers, *more])
        which = msg("rows {rows}", rows=rows) if len(gap.rows) > 1 else msg("row {rows}", rows=rows)
        line = (
            msg("undecided for {names}: {which}", names=listed(names), which=which)
            if gap.undecided
            else msg("no rule holds for {names}: {which}", names=listed(names), which=which)
        )
        text += f"{translated(printable(line))}\n"
    return text


def _drift(usage: Usage, arguments: Namespace) -> list[str]:
    moved = [
        (m.rule, m.figure, f"{m.learned:.1%}", f"{m.now:.1%}", m.rows, f"{m.chance:.1g}")
        for m in usage.moved or ()
    ]
    values = [(each.attribute, each.value or "(blank)", each.rows) for each in usage.new_values]
    blocks = []
    for title, header, rows in (
        (msg("Moved by more than chance"), ("rule", "figure", "learned", "now", "of rows", "p"), moved),
        (
            msg("Values that the rules do not list, and blanks that they do not allow for"),
            ("attribute", "value", "rows"),
            values,
        ),
    ):
        if rows:
            shown = rows if arguments.all else rows[: proofs.MOST_SHOWN]
            more = translated(
                msg("… and {count:,} more lines (--all shows them)", count=len(rows) - len(shown)) + "\n"
            ) * (len(rows) > len(shown))
            blocks.append(f"{translated(title)}\n{table_text(header, shown)}{more}")
    return blocks
