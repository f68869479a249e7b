"""Frequent itemsets, association rules and recommendations."""

from ruleengine.mine.baskets import Baskets
from ruleengine.mine.inputs import read_baskets
from ruleengine.mine.itemsets import FrequentItemsets, frequent_itemsets
from ruleengine.mine.recommendation import Recommendation, recommend
from ruleengine.mine.rules import AssociationRule, AssociationRules, association_rules

__all__ = [
    "AssociationRule",
    "AssociationRules",
    "Baskets",
    "FrequentItemsets",
    "Recommendation",
    "association_rules",
    "frequent_itemsets",
    "read_baskets",
    "recommend",
]
