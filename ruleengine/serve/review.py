"""What `check` and the test cases say about a draft."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ruleengine.check import check
from ruleengine.language.diagnostics import RuleError
from ruleengine.policy.testing import run_cases
from ruleengine.serve.bodies import described
from ruleengine.serve.live import Served
from ruleengine.serve.queries import Query, rules_for

CHECK_SECONDS = 4


def review(served: Served, query: Query, case_files: list[Path]) -> dict[str, Any]:
    # Parsed from the text that the editor shows, so that the findings' lines are its lines.
    text = served.text if query.draft is None else query.draft
    engine = rules_for(Query.model_construct(draft=text), served).engine
    findings = [each.to_dict() for each in check(engine.rules, time_limit=CHECK_SECONDS)]
    try:
        cases = run_cases(engine, case_files, lang=query.lang).to_dict() if case_files else None
    except RuleError as error:
        cases = {"faults": list(map(described, error.diagnostics))}
    return {"findings": findings, "cases": cases}
