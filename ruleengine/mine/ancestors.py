"""Reads a taxonomy, and adds each item's ancestors to the baskets."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import chain, pairwise
from os import PathLike
from typing import Any

import numpy as np

from ruleengine.api import load
from ruleengine.data.options import extension
from ruleengine.forks import fork_safe
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import fold, trim
from ruleengine.mine.arrays import offsets_of
from ruleengine.mine.baskets import Baskets, Item
from ruleengine.mine.files import file_rows
from ruleengine.mine.naming import ItemFinder, listed
from ruleengine.mine.table_items import TableItems
from ruleengine.mine.taxonomy import Taxonomy

MOST_ANCESTORS = 100
_FORMS = msg("give JERARQUIA lines, or a table with an item and then its parent in each row")


def with_ancestors(baskets: Baskets, taxonomy: Any) -> Baskets:
    if isinstance(baskets.items, TableItems) or baskets.taxonomy is not None:
        raise RuleError(
            msg("a taxonomy needs baskets of plain items, and these are a table's cells or have one")
        )
    parents = _parents(_edges(taxonomy), baskets)
    above: dict[Item, dict[Item, None]] = {}
    for node, own in parents.items():
        above[node] = dict.fromkeys(chain(own, *(above[parent] for parent in own)))
        if len(above[node]) > MOST_ANCESTORS:
            raise RuleError(
                msg(
                    "{node} has more than the limit of {most_ancestors} ancestors",
                    node=node,
                    most_ancestors=MOST_ANCESTORS,
                )
            )
    placed = [item for item in baskets.items if above.get(item)]
    if not placed and baskets.items:
        raise RuleError(msg("the taxonomy gives a parent to no item of the baskets"), hint=_FORMS)
    items = list(dict.fromkeys(chain(baskets.items, *(above[item] for item in placed))))
    code_of = {item: code for code, item in enumerate(items)}
    ancestors = {
        code_of[item]: tuple(map(code_of.__getitem__, above[item])) for item in items if item in above
    }
    lines = [(code, *ancestors.get(code, ())) for code in range(len(baskets.items))]
    line_starts = offsets_of(np.array(list(map(len, lines))))
    sizes = np.diff(line_starts)[baskets.codes]
    starts = offsets_of(sizes)
    places = np.arange(starts[-1]) + np.repeat(line_starts[baskets.codes] - starts[:-1], sizes)
    codes = np.fromiter(chain.from_iterable(lines), np.int32)[places]
    added = len(items) - len(lines)
    note = msg(
        "the taxonomy places {placed:,} of the {items:,} items, and adds {added:,}",
        placed=len(placed),
        items=len(lines),
        added=added,
    )
    return replace(
        baskets,
        items=items,
        codes=codes,
        offsets=starts[baskets.offsets],
        notes=(*baskets.notes, note),
        taxonomy=Taxonomy(parents, ancestors),
    )


def _parents(edges: Iterable[tuple[Item, Item]], baskets: Baskets) -> dict[Item, tuple[Item, ...]]:
    """Each node, spelled as the baskets spell it, with its parents."""
    finder = ItemFinder(baskets)
    spellings: dict[str, Item] = {}

    def node(name: Item) -> Item:
        codes = finder.codes(name)
        if len(codes):
            return baskets.items[int(codes[0])]
        return spellings.setdefault(fold(str(name)), trim(name) if isinstance(name, str) else name)

    parents: dict[Item, dict[Item, None]] = defaultdict(dict)
    for child, parent in edges:
        # Catalogues often have a category named like its only product.
        if node(child) != node(parent):
            parents[node(child)][node(parent)] = None
    try:
        return {name: tuple(parents.get(name, ())) for name in TopologicalSorter(parents).static_order()}
    except CycleError as error:
        raise RuleError(
            msg("the taxonomy goes in a circle: {args}", args=", ".join(map(str, error.args[1])))
        ) from None


@fork_safe
def _edges(taxonomy: Any) -> list[tuple[Item, Item]]:
    """Pairs of child and parent."""
    if isinstance(taxonomy, str | PathLike) and extension(taxonomy) == ".rules":
        taxonomy = load(taxonomy)
    if isinstance(taxonomy, ast.RuleSet):
        nodes = (entry for entry in taxonomy.declarations if isinstance(entry, ast.HierarchyDeclaration))
        return [(child, entry.parent) for entry in nodes for child in entry.children]
    if isinstance(taxonomy, Mapping):
        return [
            (key, value) if listed(value) == [value] else (child, key)
            for key, value in taxonomy.items()
            for child in listed(value)
        ]
    if isinstance(taxonomy, str | PathLike):
        rows: Iterable[Any] = file_rows(taxonomy)
    elif isinstance(taxonomy, list | tuple):
        rows = taxonomy
    else:
        from ruleengine.data.frames import to_polars

        rows = to_polars(taxonomy).iter_rows()
    chains = ([cell for cell in listed(row) if cell is not None and str(cell).strip()] for row in rows)
    return [edge for cells in chains for edge in pairwise(cells)]
