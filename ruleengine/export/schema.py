"""The JSON Schema by which editors check the `json` and `yaml` exports."""

from __future__ import annotations

import json

from ruleengine.language.ast import RuleSet
from ruleengine.language.stored import json_schema


def to_schema(rules: RuleSet) -> str:
    """The JSON Schema, which is the same for every ruleset."""
    return json.dumps(json_schema(), indent=2, ensure_ascii=False) + "\n"
