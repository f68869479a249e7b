"""`ruleengine reduce`: keep the rows that a nearest-neighbour model needs."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from ruleengine.cli import neighbor_options, options, output
from ruleengine.data.options import extension
from ruleengine.language.messages import msg


def add_arguments(parser: ArgumentParser) -> None:
    neighbor_options.add_table_options(parser)
    neighbor_options.add_reduction_options(parser, "hvdm, or svdm for rules")
    parser.add_argument(
        "--folds",
        type=int,
        default=10,
        metavar="N",
        help="folds for the accuracy report; 0 for none (default: 10)",
    )
    parser.add_argument(
        "--ruleset", action="store_true", help="write the kept rows as rules; -o FILE.rules does too"
    )
    options.add_language_option(parser)
    options.add_output_options(parser)


def run(arguments: Namespace) -> int:
    from ruleengine.data.folds import stratified_folds
    from ruleengine.distance import Distance
    from ruleengine.neighbors.reduction import make_reducer, validate_reducer

    output.refuse_overwriting([arguments.output], [arguments.data])
    as_rules = arguments.ruleset or extension(arguments.output or "") == ".rules"
    if not as_rules:
        output.chosen_format(arguments)
    distance = Distance(arguments.metric or ("svdm" if as_rules else "hvdm"))
    reducer = make_reducer(
        arguments.algorithm, distance, arguments.neighbors, arguments.restore and not as_rules
    )
    loaded, examples = neighbor_options.load_examples(arguments)
    rows = len(examples.rows)
    folds = (
        stratified_folds(examples.labels, min(arguments.folds, rows), 1)
        if arguments.folds and rows > 1
        else None
    )
    reduction = reducer.reduce(examples)
    if as_rules:
        from ruleengine.neighbors.as_rules import kept_as_rules

        rules, path = kept_as_rules(reduction, arguments.lang or "es"), output.file_path(arguments)
        rules.save(path) if path else output.write_text(str(rules))
    else:
        loaded = loaded.for_format(output.chosen_format(arguments))
        kept = loaded.written[examples.rows[reduction.kept]]
        output.write_table(kept, arguments, loaded.verbatim, loaded.dialect)
    if unlabelled := loaded.frame.height - rows:
        output.note(msg("rows left out for want of a target: {unlabelled}", unlabelled=unlabelled))
    size, target = len(reduction.kept), examples.problem.target
    output.note(
        msg(
            "{algorithm} kept {kept} of {rows} rows ({share:.1%}) to tell {target}",
            algorithm=reducer.algorithm,
            kept=size,
            rows=rows,
            share=size / rows,
            target=target,
        )
    )
    if reduction.restored:
        output.note(
            msg(
                "of those, put back so that k-NN does well on the kept rows alone: {restored}",
                restored=reduction.restored,
            )
        )
    if folds is not None:
        count = 1 if as_rules else reducer.count
        before, after = validate_reducer(reducer, examples, folds, as_rules)
        output.note(
            msg(
                "accuracy of {count}-NN over {folds} folds: {before:.1%} before, {after:.1%} after",
                count=count,
                folds=folds.max() + 1,
                before=before,
                after=after,
            )
        )
    return 0
