"""Association rules: the call and its result."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ruleengine import measures
from ruleengine.forks import fork_safe
from ruleengine.language.ast import RuleSet
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import counted, msg
from ruleengine.language.values import Language
from ruleengine.mine import columns
from ruleengine.mine.arrays import Ints
from ruleengine.mine.baskets import Item
from ruleengine.mine.inputs import read_baskets
from ruleengine.mine.itemsets import NO_THRESHOLD, FrequentItemsets
from ruleengine.mine.mining import ALGORITHMS, Mined, Miner
from ruleengine.mine.naming import ItemFinder, Names
from ruleengine.mine.recommendation import MinedRecommender, Recommendation
from ruleengine.mine.rule_filter import RuleFilter, Side, rule_counts, rule_measure
from ruleengine.mine.rule_search import ANTECEDENT, CONSEQUENT
from ruleengine.mine.ruleset import RulesetWriter
from ruleengine.mine.thresholds import LIMIT, TooMany, exact, least_count, one_of, too_many_itemsets, whole
from ruleengine.threads import map_threads

MEASURES = ("support", "confidence", "lift", "leverage", "conviction", "coverage")

# With no minimum support, the search for the top rules goes no lower than this many itemsets or rules allow.
_TOP_BUDGET = 2_000_000
_TOP_EFFORT = 20_000_000_000
_MINE_AGAIN = msg("give a taxonomy, a maximum length or a lower support to frequent_itemsets")


class AssociationRule(NamedTuple):
    """One association rule, with its measures.

    Attributes:
        antecedent: The items of its condition.
        consequent: The items that it concludes.
        support: The share of baskets that hold both.
        confidence: The share of the baskets with the antecedent that also hold the consequent.
        lift: The confidence over the consequent's share of all baskets.
        leverage: The support, less what it would be if the two sides were independent.
        conviction: How much more often the rule would fail if they were independent.
        coverage: The number of baskets that hold both.

    Example:
        >>> from ruleengine.mine import association_rules
        >>> [rule] = association_rules([["bread", "milk"], ["bread", "milk"], ["bread"]], 0.5)
        >>> rule.antecedent, rule.consequent, rule.confidence
        (frozenset({'milk'}), frozenset({'bread'}), 1.0)
    """

    antecedent: frozenset[Item]
    consequent: frozenset[Item]
    support: float
    confidence: float
    lift: float
    leverage: float
    conviction: float
    coverage: int


@dataclass(frozen=True, eq=False, repr=False)
class AssociationRules:
    """What `association_rules` gives, the best first. Iterating gives an `AssociationRule` for each.

    Example:
        >>> from ruleengine.mine import association_rules
        >>> found = association_rules([["bread", "milk"], ["bread", "milk"], ["bread"]], 0.5)
        >>> found.to_polars().select("antecedents", "consequents").rows()
        [(['milk'], ['bread'])]
    """

    _mined: Mined
    _rules: Ints
    _wanted: RuleFilter
    _notes: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(self._rules)

    def __iter__(self) -> Iterator[AssociationRule]:
        figures = self._figures()
        sides = [map(frozenset, columns.item_tuples(self._mined, side)) for side in self._sides]
        return map(AssociationRule, *sides, *(figures[name].data for name in MEASURES))

    def measure(self, name: str) -> NDArray[np.float64]:
        """One measure of every rule.

        Args:
            name: "support", "confidence", "lift", "leverage", "conviction" or "coverage".

        Example:
            >>> from ruleengine.mine import association_rules
            >>> found = association_rules([["bread", "milk"], ["bread", "milk"], ["bread"]], 0.5, 0.5)
            >>> found.measure("confidence").round(2).tolist()
            [1.0, 0.67]
        """
        values: NDArray[np.float64] = rule_measure(
            one_of(msg("measure"), name, MEASURES), self._mined, self._rules
        )
        return values

    def head(self, rules: int) -> AssociationRules:
        """The best few rules.

        Args:
            rules: How many to keep.

        Example:
            >>> from ruleengine.mine import association_rules
            >>> found = association_rules([["bread", "milk"], ["bread", "milk"], ["bread"]], 0.5, 0.5)
            >>> len(found), len(found.head(1))
            (2, 1)
        """
        return replace(self, _rules=self._rules[: whole(msg("number of rules"), rules, 0)])

    @property
    def min_count(self) -> int:
        return self._mined.min_count

    @property
    def summary(self) -> str:
        """What was read and what was found."""
        wanted = self._wanted
        found = counted(len(self), msg("rule"), msg("rules")) + (
            msg(" at the top by {by}", by=wanted.by) if wanted.top else ""
        )
        least = (
            msg(" of confidence {min_confidence:.4g} or more", min_confidence=float(wanted.min_confidence))
            if wanted.min_confidence
            else ""
        )
        return self._mined.summary(found + least, self._notes)

    @fork_safe
    def to_polars(self) -> pl.DataFrame:
        """A row for each rule, with its two sides as lists and all its measures.

        Example:
            >>> from ruleengine.mine import association_rules
            >>> found = association_rules([["bread", "milk"], ["bread", "milk"], ["bread"]], 0.5, 0.5)
            >>> found.to_polars()["antecedents"].to_list()
            [['milk'], ['bread']]
        """
        antecedents, consequents = self._sides
        jobs: list[Callable[[], dict[str, Any]]] = [
            lambda: {"antecedents": columns.item_lists(self._mined, antecedents)},
            lambda: {"consequents": columns.item_lists(self._mined, consequents), **self._figures()},
        ]
        first, second = map_threads(lambda job: job(), jobs, worthwhile=len(self) > 20_000)
        return pl.DataFrame(first | second)

    def to_pandas(self) -> Any:
        """A row for each rule, with its two sides as frozensets and all its measures.

        Example:
            >>> from ruleengine.mine import association_rules
            >>> found = association_rules([["bread", "milk"], ["bread", "milk"], ["bread"]], 0.5, 0.5)
            >>> found.to_pandas()["antecedents"][0]
            frozenset({'milk'})
        """
        antecedents, consequents = (columns.frozensets(self._mined, side) for side in self._sides)
        return columns.pandas_frame(
            {"antecedents": antecedents, "consequents": consequents, **self._figures()}
        )

    def to_ruleset(self, language: Language | None = None) -> RuleSet:
        """The rules in the rule language, with those that derive intervals and ancestors.

        Args:
            language: The language of the keywords, "es" or "en"; by default, the one that the baskets were read with.

        Example:
            >>> from ruleengine.mine import association_rules
            >>> found = association_rules([["bread", "milk"], ["bread", "milk"], ["bread"]], 0.5, 0.5)
            >>> from ruleengine import Engine
            >>> Engine(found.head(1).to_ruleset()).run(["milk"]).conclusions
            {'bread': True}
        """
        one_of(msg("language"), language or "es", ("es", "en"))
        return RulesetWriter(self._mined).ruleset(self._rules, language)

    def recommend(self, basket: Any, top: int = 5) -> list[Recommendation]:
        """The next items for a basket, or values for a table's row, each with the rule behind it.

        Args:
            basket: A list of items, or a row's facts.
            top: The most recommendations to give.

        Example:
            >>> from ruleengine.mine import association_rules
            >>> found = association_rules([["bread", "milk"], ["bread", "milk"], ["bread"]], 0.5, 0.5)
            >>> [each.item for each in found.recommend(["milk"])]
            ['bread']
        """
        return self._recommender(basket, top)

    def __reduce__(self) -> tuple[Any, ...]:
        return AssociationRules, (self._mined, self._rules, self._wanted, self._notes)

    @fork_safe
    def __repr__(self) -> str:
        shown = ["antecedents", "consequents", "support", "confidence", "lift"]
        return columns.preview(self.summary, self.head(columns.PREVIEWED).to_polars()[shown], len(self))

    @cached_property
    def _recommender(self) -> MinedRecommender:
        return MinedRecommender(self._mined, self._rules)

    @property
    def _sides(self) -> tuple[Ints, Ints]:
        return self._rules[:, ANTECEDENT], self._rules[:, CONSEQUENT]

    def _figures(self) -> dict[str, Any]:
        _, antecedent, consequent, baskets = counts = rule_counts(self._mined, self._rules)
        figures = {
            "antecedent support": measures.support(antecedent, baskets),
            "consequent support": measures.support(consequent, baskets),
            **{name: measures.measure(name, *counts) for name in MEASURES},
        }
        return figures | {"coverage": figures["coverage"].astype(np.int64)}


def association_rules(
    baskets: Any,
    min_support: float | None = None,
    min_confidence: float | None = None,
    *,
    min_count: int | None = None,
    min_lift: float | None = None,
    min_leverage: float | None = None,
    min_conviction: float | None = None,
    top: int | None = None,
    by: str = "confidence",
    max_length: int | None = None,
    max_consequent: int | None = None,
    include: Names = (),
    exclude: Names = (),
    antecedent_has: Names = (),
    antecedent_lacks: Names = (),
    consequent_has: Names = (),
    consequent_lacks: Names = (),
    drop_redundant: bool = False,
    drop_unproductive: bool = False,
    taxonomy: Any = None,
    min_interest: float = 1.1,
    algorithm: str = "auto",
    layout: str = "auto",
    limit: int = LIMIT,
) -> AssociationRules:
    """The association rules that reach every minimum.

    Args:
        baskets: Anything that `read_baskets` takes, or the result of `frequent_itemsets`.
        min_support: The least share of baskets that hold all of a rule's items.
        min_confidence: The least confidence: 0.8 unless it or `top` is given.
        min_count: The minimum support as a number of baskets.
        min_lift: The least lift.
        min_leverage: The least leverage.
        min_conviction: The least conviction.
        top: Keeps the best few. It needs no minimum support or confidence.
        by: The measure that sorts the rules.
        max_length: The most items in a rule.
        max_consequent: The most items in its consequent.
        include: Items that every rule must hold.
        exclude: Items that no rule may hold.
        antecedent_has: As `include`, for the antecedent.
        antecedent_lacks: As `exclude`, for the antecedent.
        consequent_has: As `include`, for the consequent.
        consequent_lacks: As `exclude`, for the consequent.
        drop_redundant: Drops a rule if a more general one has the same support and confidence.
        drop_unproductive: Drops a rule that is no more confident than with a part of its antecedent.
        taxonomy: The items' ancestors: a file, a ruleset, a frame, pairs or a dictionary.
        min_interest: Over a taxonomy, how many times as strong a rule must be as its generalisations predict.
        algorithm: "auto", "eclat", "fpgrowth", "td-fpgrowth" or "apriori". All give the same result.
        layout: As for `read_baskets`.
        limit: A search that passes this many itemsets or rules stops with a `RuleError`.

    Example:
        >>> from ruleengine.mine import association_rules
        >>> association_rules([["bread", "milk"], ["bread", "milk"], ["bread"]], 0.5).recommend(["milk"])[0].item
        'bread'
    """
    one_of(msg("algorithm"), algorithm, ALGORITHMS)
    max_length = None if max_length is None else whole(msg("maximum length"), max_length)
    limit = whole(msg("limit"), limit)
    given = baskets if isinstance(baskets, FrequentItemsets) else None
    if given is not None and taxonomy is not None:
        raise RuleError(msg("these itemsets are mined already"), hint=_MINE_AGAIN)
    encoded = read_baskets(baskets, layout, taxonomy=taxonomy) if given is None else given._for_rules().source
    floor = least_count(len(encoded) if given is None else given._mined.baskets, min_support, min_count)
    finder = ItemFinder(encoded)
    included, excluded = finder.required(include), finder.unwanted(exclude)
    minima = {"lift": min_lift, "leverage": min_leverage, "conviction": min_conviction}
    wanted = RuleFilter(
        exact(
            msg("minimum confidence"), (0 if top else 0.8) if min_confidence is None else min_confidence, 0, 1
        ),
        {
            name: exact(msg("minimum {name}", name=name), least, -1)
            for name, least in minima.items()
            if least is not None
        },
        Side(finder.required(antecedent_has), finder.unwanted(antecedent_lacks) + excluded),
        Side(finder.required(consequent_has), finder.unwanted(consequent_lacks) + excluded),
        None if max_consequent is None else whole(msg("maximum size of a consequent"), max_consequent),
        drop_redundant,
        drop_unproductive,
        exact(msg("minimum interest"), min_interest),
        one_of(msg("measure"), by, MEASURES),
        None if top is None else whole(msg("number of top rules"), top),
    )
    required = [*included, *wanted.antecedent.has, *wanted.consequent.has]
    notes = tuple(finder.notes)
    if given is not None:
        if (floor or given.min_count) < given.min_count or max_length is not None:
            raise RuleError(msg("these itemsets are mined already"), hint=_MINE_AGAIN)
        mined, sets = replace(given._mined, min_count=floor or given.min_count), np.sort(given._sets)
        sets = sets[mined.holding_each(required)[sets] & (mined.lattice.counts[sets] >= mined.min_count)]
        return AssociationRules(mined, wanted.rules(mined, sets, limit), wanted, notes)
    miner = Miner(encoded, algorithm, required, excluded)

    def search(count: int, budget: int | None = None) -> AssociationRules:
        if budget and (max_length or 3) > 2 and (effort := miner.effort(count, budget)) > _TOP_EFFORT:
            raise too_many_itemsets(effort, _TOP_EFFORT, msg("steps foreseen"))
        mined = miner.mine(count, max_length, budget or limit)
        sets = np.flatnonzero(mined.holding_each(required))
        return AssociationRules(mined, wanted.rules(mined, sets, limit, budget and 5 * budget), wanted, notes)

    if top is None and floor is None:
        raise RuleError(msg("there is no minimum support"), hint=NO_THRESHOLD)
    counts = [floor] if floor and top is None else miner.falling_counts(floor or 1)
    return _descend(partial(search, budget=None if floor else min(limit, _TOP_BUDGET)), counts, floor is None)


def _descend(
    search: Callable[[int], AssociationRules], counts: Iterable[int], may_stop: bool
) -> AssociationRules:
    """Searches at each minimum count in turn, until no rarer rule can be among the top."""
    found = None
    for count in counts:
        try:
            found = search(count)
        except TooMany as stop:
            if not may_stop:
                raise
            if not found:
                hint = msg("give a minimum support, or a maximum length")
                raise RuleError(
                    msg("with no minimum support, the search {message}", message=stop.diagnostics[0].message),
                    hint=hint,
                ) from None
            note = msg("rarer rules are too many to search, and some may rank higher")
            return replace(found, _notes=(*found._notes, note))
        if _none_rarer_ranks_higher(found):
            break
    assert found is not None
    return found


def _none_rarer_ranks_higher(found: AssociationRules) -> bool:
    wanted, mined = found._wanted, found._mined
    if len(found) != wanted.top:
        return False
    rarer = mined.min_count - 1
    best = {"confidence": 1, "conviction": math.inf}.get(wanted.by)
    last = rule_measure(wanted.by, mined, found._rules[-1:])[0]
    if best is not None:
        return bool(last == best)
    if wanted.by == "leverage":
        return bool(last > measures.support(rarer, mined.baskets))
    return wanted.by != "lift"
