"""Which file, sheet and columns hold the cases, and which the items of each list."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from functools import partial

from ruleengine.data.names import find_column
from ruleengine.data.options import ReadOptions, RuleKinds
from ruleengine.data.read import format_of, reader_of
from ruleengine.data.reader import Reader, faults_in
from ruleengine.data.source import Origin, Source
from ruleengine.engine.column_kinds import column_kinds
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import join_messages, msg, setting
from ruleengine.language.values import Kind, fold
from ruleengine.plan.model import Given, ItemList, Plan
from ruleengine.structs import dataclass


@dataclass(frozen=True)
class Layout:
    """`lists` has the file of each list that is a table of its own.

    `key` names the columns that tie rows to their case, and `keys` those of lists that differ in that.
    `facts` hold for every case.
    """

    lists: Mapping[str, Origin] = field(default_factory=dict)
    key: Sequence[str] = ()
    keys: Mapping[str, Sequence[str]] = field(default_factory=dict)
    facts: Mapping[str, object] = field(default_factory=dict)


PLAIN = Layout()


@dataclass(eq=False)
class Table:
    """The cases, or the items of one list. A long table has a row for each item, which repeats its case's cells."""

    reader: Reader
    # The key within a case or an item of each column that rules read.
    columns: dict[str, str]
    items: ItemList | None = None
    holder: Table | None = None
    # The columns that tie a row to its holder, in this table and in that one.
    key: Sequence[str] = ()
    holder_key: Sequence[str] = ()

    @property
    def is_long(self) -> bool:
        return bool(self.holder and self.holder.reader is self.reader)

    @property
    def name(self) -> str:
        return self.items.attribute.own_name if self.items else ""


def open_tables(
    plans: Sequence[Plan],
    origin: Origin | Source | None,
    reading: ReadOptions,
    layout: Layout,
    allow_missing: bool,
    withhold_answers: bool = False,
) -> list[Table]:
    """The table of cases, and then those of lists, outermost first. With no `origin`, a list's rows make the cases."""
    return _Opening(plans, layout, allow_missing, withhold_answers).tables(origin, reading)


def key_setting(column: str) -> str:
    return setting(f"--key {column}", f'Layout(key=["{column}"])')


def _list_setting(name: str) -> str:
    return setting(f"--list {name}=FILE", f'Layout(lists={{"{name}": FILE}})')


def merged_kinds(parts: Sequence[RuleKinds]) -> RuleKinds:
    """A column on whose kind two readings disagree stays text, which each then converts."""
    kinds = RuleKinds({}, {})
    for own in parts:
        kinds.nested |= own.nested
        for name, kind in own.items():
            if kinds.get(name) is None:
                kinds[name], kinds.readers[name] = kind, own.readers.get(name, str)
            elif kind not in (None, kinds[name]):
                kinds[name], kinds.readers[name] = Kind.TEXT, str
    return kinds


def answers_among(plan: Plan, names: Sequence[str]) -> list[str]:
    """The columns that hold labels or earlier decisions. Given as facts, they could contradict the rules."""
    return [name for name in names if (found := plan.find(name)) and found.given is Given.CHECKED]


class _Opening:
    """Lists go by the folded names of their attributes, which two versions of the rules share."""

    def __init__(
        self, plans: Sequence[Plan], layout: Layout, allow_missing: bool, withhold_answers: bool
    ) -> None:
        self._plans, self._layout = plans, layout
        self._allow_missing, self._withhold_answers = allow_missing, withhold_answers
        self._lists = {_name(items): items for plan in plans for items in plan.lists if items.is_given}
        self._files = {self._list_named(name): origin for name, origin in layout.lists.items()}
        self._keys = {self._list_named(name): key for name, key in layout.keys.items()}
        self._sheets: dict[str, str] = {}
        self._long: str | None = None

    def _list_named(self, name: str) -> str:
        own = [each for each, items in self._lists.items() if fold(items.attribute.own_name) == fold(name)]
        if fold(name) not in self._lists and len(own) != 1:
            names = [items.attribute.name for items in self._lists.values()]
            others = (
                msg("their lists are {names}", names=", ".join(names))
                if names
                else msg("declare it: EACH item IN list")
            )
            raise RuleError(
                msg("the rules take no list named {name}", name=name),
                hint=did_you_mean(name, names) or others,
            )
        return fold(name) if fold(name) in self._lists else own[0]

    def tables(self, origin: Origin | Source | None, reading: ReadOptions) -> list[Table]:
        if origin is None:
            self._long = next((name for name in self._files if not self._lists[name].attribute.owner), None)
            if self._long is None:
                raise RuleError(msg("there is nothing to decide"), hint=msg("give the file of the cases too"))
            origin = self._files.pop(self._long)
        source = origin if isinstance(origin, Source) else Source(origin, reading.encoding)
        if self._lists and self._long is None and format_of(source) == "xlsx":
            self._find_sheets(source, reading.sheet)
        reader = reader_of(source, reading, self._own_kinds, list(self._sheets.values()))
        names = reader.document.schema.names()
        with faults_in(reader.document.name):
            long = self._long_list(names)
            self._refuse_untied(names, long)
            cases = Table(reader, {name: name for name in self._kinds(None, names, long)})
        tables: dict[str | None, Table] = {None: cases}
        for name, items in self._lists.items():
            if name == long:
                tables[name] = self._table(name, reader, cases)
            elif name in self._files or name in self._sheets:
                owner = items.attribute.owner
                if owner and _name(owner) not in tables:
                    raise RuleError(
                        msg(
                            "{inner} is a table, so {outer} must be one too",
                            inner=items.attribute.name,
                            outer=owner.attribute.name,
                        ),
                        hint=msg("add {lists}", lists=_list_setting(owner.attribute.own_name)),
                    )
                file = Source(self._files[name], reading.encoding) if name in self._files else source
                sheet = self._sheets.get(name) or _sheet_for(file, items)
                own = reader_of(file, replace(reading, sheet=sheet), partial(self._kinds, name))
                tables[name] = self._table(name, own, tables[_name(owner) if owner else None])
        return list(tables.values())

    def _find_sheets(self, source: Source, chosen: str | None) -> None:
        from ruleengine.data.formats.excel import table_sheets

        sheets = table_sheets(source)
        found = {
            name: sheet
            for name, items in self._lists.items()
            for sheet in sheets
            if fold(sheet) == fold(items.attribute.own_name) and fold(sheet) != fold(chosen or "")
            if name not in self._files
        }
        if found and not chosen and len(found) == len(sheets):
            del found[next(iter(found))]  # No sheet is left for the cases, so this one is a long table.
        self._sheets = found

    def _table(self, name: str, reader: Reader, holder: Table) -> Table:
        key, sides = self._keys.get(name, self._layout.key), []
        for document in (reader.document, holder.reader.document):
            with faults_in(document.name):
                sides.append([find_column(document.schema.names(), each) for each in key])
        names = reader.document.schema.names()
        with faults_in(reader.document.name):
            keys, read = self._item_keys(name, names), self._kinds(name, names, checks=True)
        return Table(reader, {each: keys[each] for each in read}, self._lists[name], holder, *sides)

    def _absent_lists(self, names: Sequence[str]) -> list[str]:
        """The lists of the case that no column, file or sheet holds."""
        present = {*map(fold, names), *map(fold, self._layout.facts), *self._files, *self._sheets}
        return [
            name
            for name, items in self._lists.items()
            if not items.attribute.owner and name not in present and name.partition(".")[0] not in present
        ]

    def _long_list(self, names: Sequence[str]) -> str | None:
        """The list that has an item in each row of the main table, if any."""
        if self._long or not (self._layout.key or self._keys):
            return self._long
        absent = self._absent_lists(names)
        fitting = [name for name in absent if self._fits(name, names)]
        if len(fitting) > 1:
            raise RuleError(
                msg(
                    "its rows could be the items of {fitting}", fitting=join_messages(msg(" or of "), fitting)
                ),
                hint=msg("give all but one of those lists with {lists}", lists=_list_setting("NAME")),
            )
        is_only_use = len(absent) == 1 and not (self._files or self._sheets or self._withhold_answers)
        return fitting[0] if fitting else absent[0] if is_only_use else None

    def _fits(self, name: str, names: Sequence[str]) -> bool:
        """Whether these are the columns that the list's items need."""
        keys = set(map(fold, self._item_keys(name, names).values()))
        items = self._lists[name]
        plan = next(plan for plan in self._plans if items in plan.lists)
        own = [each for each in plan.inputs if each.owner is items and not each.items]
        found = [each for each in own if {fold(each.key), fold(each.key).partition(".")[0]} & keys]
        return bool(found) and all(each in found for each in own if each.needs_column)

    def _read_by_cases(self, name: str, names: Sequence[str]) -> bool:
        """Whether the case has an attribute for every column that the list's items could read."""
        item = self._lists[name].names[0].name
        columns = ((plan, *pair) for plan in self._plans for pair in self._item_keys(name, names).items())
        return all(
            plan.find(column) for plan, column, key in columns if plan.find(f"{item}.{key}") or not key
        )

    def _refuse_untied(self, names: Sequence[str], long: str | None) -> None:
        for name in () if long else self._absent_lists(names):
            shown = self._lists[name].attribute.name
            if self._fits(name, names) and not self._read_by_cases(name, names):
                raise RuleError(
                    msg(
                        "its rows look like the items of {shown}, but nothing says which make up a case",
                        shown=shown,
                    ),
                    hint=msg(
                        "add {key}, or give the file as {lists} if it is all one case",
                        key=key_setting("COLUMN"),
                        lists=_list_setting(shown),
                    ),
                )
            if self._lists[name].attribute.needs_column and not self._allow_missing:
                raise RuleError(
                    msg("the table has no column for the list {shown}", shown=shown),
                    hint=msg(
                        "add {lists} {key}; or {allow_missing_setting}, to run with it missing",
                        lists=_list_setting(shown),
                        key=key_setting("COLUMN"),
                        allow_missing_setting=setting("--allow-missing", "allow_missing=True"),
                    ),
                )

    def _item_keys(self, name: str, names: Sequence[str]) -> dict[str, str]:
        """The key of each column within an item. `línea.precio` is `precio`, and then `precio` itself is not."""
        items = self._lists[name]
        plan = next(plan for plan in self._plans if items in plan.lists)
        titles = {fold(items.attribute.own_name), *(fold(each.name) for each in items.names)}
        if any(not each.key for each in plan.givable(items)):
            return dict.fromkeys([each for each in names if fold(each) in titles][:1], "")
        parts = ((each, *each.partition(".")) for each in names)
        keys = {each: key for each, title, _, key in parts if key and fold(title) in titles}
        taken = set(map(fold, keys.values()))
        return {each: keys.get(each, each) for each in names if each in keys or fold(each) not in taken}

    def _own_kinds(self, names: list[str]) -> RuleKinds:
        long = self._long_list(names)
        if not long and self._lists:
            self._refuse_untied(names, long)
        return merged_kinds([self._kinds(None, names, long), *([self._kinds(long, names)] if long else [])])

    def _kinds(
        self, name: str | None, names: Sequence[str], long: str | None = None, checks: bool = False
    ) -> RuleKinds:
        """For the cases, or the items of the list with this name. With `checks`, no input may lack its column."""
        keys = self._item_keys(name, names) if name else {each: each for each in names}
        apart = [self._lists[each].attribute for each in (*self._files, *self._sheets, long) if each]
        elsewhere = [each.own_name for each in apart if (each.owner and _name(each.owner)) == name]
        if both := {fold(each) for each in elsewhere} & set(map(fold, keys.values())):
            raise RuleError(
                msg("{list_name} is given twice: as a column, and as a table", list_name=min(both)),
                hint=msg("drop one of them"),
            )
        elsewhere += [] if name else self._layout.facts
        parts = []
        for plan in self._plans:
            items = next((each for each in plan.lists if _name(each) == name), None)
            if items or not name:
                parts.append(self._in_plan(plan, items, keys, elsewhere, checks and not self._allow_missing))
        return merged_kinds(parts)

    def _in_plan(
        self, plan: Plan, items: ItemList | None, keys: dict[str, str], elsewhere: list[str], checks: bool
    ) -> RuleKinds:
        item = items.names[0].name if items else ""
        if plain := next((each for each in plan.givable(items) if items and not each.key), None):
            if checks and not keys:
                raise RuleError(
                    msg("the table has no column for {plain}", plain=plain.name),
                    hint=msg("give it that name"),
                )
            return RuleKinds(
                dict.fromkeys(keys, None if plain.open_kind else plain.kind), dict.fromkeys(keys, str)
            )
        columns = {
            key: column
            for column, key in keys.items()
            if not (self._withhold_answers and answers_among(plan, [f"{item}.{key}" if item else key]))
        }
        own = column_kinds(plan, list(columns), items, elsewhere, checks)
        kinds = RuleKinds(
            {columns[key]: kind for key, kind in own.items()},
            {columns[key]: read for key, read in own.readers.items()},
        )
        kinds.nested = {columns[key]: paths for key, paths in own.nested.items()}
        return kinds


def _name(items: ItemList) -> str:
    return fold(items.attribute.name)


def _sheet_for(source: Source, items: ItemList) -> str | None:
    if format_of(source) != "xlsx":
        return None
    from ruleengine.data.formats.excel import table_sheets

    return next((each for each in table_sheets(source) if fold(each) == fold(items.attribute.own_name)), None)


def kinds_for(plans: Sequence[Plan], names: list[str]) -> RuleKinds:
    """For a table of whole cases, without the columns that the rules work out."""
    withheld = ((plan, answers_among(plan, names)) for plan in plans)
    return merged_kinds([column_kinds(plan, [n for n in names if n not in own]) for plan, own in withheld])
