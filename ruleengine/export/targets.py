"""The table of targets. Each is a function of a ruleset, whose keyword arguments are its options."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any, Literal, NamedTuple, overload

from ruleengine.language.ast import RuleSet
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import msg
from ruleengine.language.parser import collector_paused
from ruleengine.plan.build import plan_of


class Target(NamedTuple):
    module: str
    function: str
    extensions: tuple[str, ...]

    def load(self) -> Callable[..., str | bytes]:
        function: Callable[..., str | bytes] = getattr(
            import_module(f"ruleengine.{self.module}"), self.function
        )
        return function


TARGETS = {
    "sql": Target("export.sql", "to_sql", (".sql",)),
    "python": Target("export.python", "to_python", (".py",)),
    "pmml": Target("export.pmml", "to_pmml", (".pmml",)),
    "dmn": Target("export.dmn", "to_dmn", (".dmn",)),
    "json": Target("language.stored_writer", "to_json", (".json",)),
    "yaml": Target("language.stored_writer", "to_yaml", (".yaml", ".yml")),
    "schema": Target("export.schema", "to_schema", (".schema.json",)),
    "markdown": Target("export.markdown", "to_markdown", (".md",)),
    "xlsx": Target("export.xlsx", "to_xlsx", (".xlsx",)),
}
TextTarget = Literal["sql", "python", "pmml", "dmn", "json", "yaml", "schema", "markdown"]


@overload
def export(rules: RuleSet, target: TextTarget, **options: Any) -> str: ...
@overload
def export(rules: RuleSet, target: Literal["xlsx"], **options: Any) -> bytes: ...
@overload
def export(rules: RuleSet, target: str, **options: Any) -> str | bytes: ...
def export(rules: RuleSet, target: str, **options: Any) -> str | bytes:
    """The rules in another format: text, or the bytes of a workbook. Raises `ExportError` if it cannot express them.

    Args:
        rules: The ruleset.
        target: "sql", "python", "pmml", "dmn", "json", "yaml", "schema", "markdown" or "xlsx".
        **options: The target's own options: those of `to_sql`, `to_pmml` or `to_dmn`.

    Example:
        >>> from ruleengine import parse
        >>> from ruleengine.export import export
        >>> "CASE" in export(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low"), "sql", dialect="sqlite")
        True
    """
    if not isinstance(rules, RuleSet):
        hint = msg("get one from ruleengine.load(path), ruleengine.parse(text) or a learner's rules_")
        raise RuleError(msg("export needs a RuleSet, not {name}", name=type(rules).__name__), hint=hint)
    if not isinstance(target, str) or target not in TARGETS:
        hint = did_you_mean(str(target), TARGETS) or msg("choose among {targets}", targets=", ".join(TARGETS))
        raise RuleError(msg("there is no export to {target}", target=target), hint=hint)
    write = TARGETS[target].load()
    known = list(write.__kwdefaults__ or ())
    for option in options:
        if option not in known:
            hint = msg("its options are {known}", known=", ".join(known)) if known else msg("it takes none")
            raise RuleError(
                msg("the export to {target} has no option {option}", target=target, option=option), hint=hint
            )
    with collector_paused():
        plan_of(rules)
        return write(rules, **options)


def target_for_file(path: str) -> str | None:
    """The target that a file's name asks for. The longest ending wins."""
    endings = {ending: name for name, target in TARGETS.items() for ending in target.extensions}
    return endings.get(max((each for each in endings if path.lower().endswith(each)), key=len, default=""))
