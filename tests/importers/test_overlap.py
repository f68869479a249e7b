"""Which rows may match together, against trying every value."""

import random

import pytest

from ruleengine import parse
from ruleengine.importers import overlap


@pytest.mark.parametrize("sets_kept", [7, 2000])
def test_ranges_overlap_just_where_they_share_a_value(sets_kept, monkeypatch):
    monkeypatch.setattr(overlap, "_MOST_SETS_KEPT", sets_kept)
    chance = random.Random(0)
    ranges = [range(low := chance.randrange(200), low + chance.randint(1, 20)) for _ in range(100)]
    rules = parse("".join(f"IF x >= {each.start} AND x < {each.stop} THEN y\n" for each in ranges))
    overlaps = overlap.Overlaps([rule.condition for rule in rules.rules], "table")
    for row, own in enumerate(ranges):
        sharing = [other for other in range(row) if set(own) & set(ranges[other])]
        assert list(overlaps.among(row, (1 << row) - 1)) == sharing
