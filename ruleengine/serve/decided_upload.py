"""An uploaded file with its decisions."""

from __future__ import annotations

import polars as pl

from ruleengine.batch.columns import ERROR, FIRED, MISSING
from ruleengine.batch.file import DecidedFile, RunOptions
from ruleengine.batch.layout import open_tables
from ruleengine.data.source import Upload
from ruleengine.engine.engine import Engine
from ruleengine.language.messages import msg
from ruleengine.language.values import fold
from ruleengine.plan.model import Given
from ruleengine.policy.comparing import impact
from ruleengine.policy.impact_report import Impact
from ruleengine.policy.rows import without_answers
from ruleengine.serve.answers import decision
from ruleengine.serve.log import Decisions
from ruleengine.serve.queries import Keys
from ruleengine.serve.reading import Reading, refuse_large_table


class DecidedUpload(DecidedFile):
    """Bad rows are set aside. A column of conclusions, such as last time's decisions, is not given to the rules."""

    def __init__(self, engine: Engine, upload: Upload, reading: Reading) -> None:
        self.plan, self.upload, self._reading = engine.plan, upload, reading
        self._accepted: list[pl.DataFrame] = []
        options, layout, allow_missing = reading
        tables = open_tables([self.plan], upload, options, layout, allow_missing, withhold_answers=True)
        super().__init__(engine, tables, layout, RunOptions(allow_missing=allow_missing, set_aside=True))
        self.names = self.reader.document.schema.names()
        self.answers = {
            name: found
            for name in self.names
            if (found := self.plan.find(name)) and found.given in (Given.CHECKED, Given.IGNORED)
        }

    def _decide(self, given: pl.DataFrame, faults: dict[int, str]) -> pl.DataFrame:
        columns = given.width + len(self.plan.concluded)
        refuse_large_table(self.cases + given.height, columns, msg("decide it with ruleengine run"))
        given = without_answers(self._engine, given)
        decisions = super()._decide(given, faults)
        self._accepted.append(given.filter(decisions[ERROR].is_null()))
        return decisions

    def key(self, logged: Keys) -> str | None:
        """The column that identifies a case: the chosen or logged key, or else the first column if no rule uses it."""
        wanted = set(map(fold, [*self._reading.layout.key, *(logged or ())]))
        first = (
            name for name in self.names[:1] if name not in self.reader.kinds and name not in self.answers
        )
        return next((name for name in self.names if fold(name) in wanted), next(first, None))

    def impact_on(self, old: Engine, key: str | None) -> Impact:
        options, layout, allow_missing = self._reading
        return impact(
            old,
            self._engine,
            self.upload,
            key=key,
            reading=options,
            allow_missing=allow_missing,
            set_aside=True,
            layout=layout,
        )

    def decisions(self, ruleset: str) -> Decisions:
        """The facts and the answer of each case that was not set aside, for the log."""
        engine, via = self._engine, {"via": "page"}
        for cases in self._accepted:
            decided = engine.run_table(cases, details=True, allow_missing=self._reading.allow_missing)
            for facts, row in zip(cases.iter_rows(named=True), decided.iter_rows(named=True), strict=True):
                fired, missing = row.pop(FIRED), row.pop(MISSING)
                if missing or self.plan.lists:
                    yield facts, decision(engine.run(facts), ruleset) | via
                else:
                    found = {name: value for name, value in row.items() if value is not None and value != []}
                    yield (
                        facts,
                        {"conclusions": found, "fired": fired, "undecided": {}, "ruleset": ruleset} | via,
                    )
