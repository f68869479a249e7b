"""Writes the function that decides one record: its input checks, the core's definitions, and its conclusions."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import groupby
from math import ceil, floor, nan
from typing import Any

from ruleengine.core import make, nodes
from ruleengine.core.graph import Rounds, Scheduled, bodies, frames_in, needs, schedule, walk
from ruleengine.core.lowering import LARGEST_PLAIN_NUMBER, Core, Reported
from ruleengine.core.nodes import Definition, Frame, NewItems, Node, Value
from ruleengine.core.settled import Fault
from ruleengine.engine.conversion import apparent_kind, convert
from ruleengine.engine.record import runtime
from ruleengine.engine.record.formulas import Formulas, bare
from ruleengine.engine.record.module import Module
from ruleengine.engine.record.statements import POSITION, Shared, Statements
from ruleengine.language.values import Kind, shown
from ruleengine.plan.model import Attribute, ItemList


def _frame_of(step: Scheduled) -> Frame | None:
    return (
        step.frame
        if isinstance(step, Definition)
        else step.frame.holder
        if isinstance(step, NewItems)
        else None
    )


def _in_few_loops(scheduled: list[Scheduled]) -> list[list[Scheduled]]:
    """The steps in order, in groups that one loop over a list's items can serve."""
    levels: dict[object, int] = {}
    last: dict[nodes.Items, int] = {}
    for step in scheduled:
        if isinstance(step, Rounds):
            levels |= dict.fromkeys([step, *step.variables], max(levels.values(), default=0) + 1)
            continue
        frame, own = _frame_of(step), bodies(step)
        crossed = {each.items for each in frames_in(*own)}
        level = max((levels.get(each.items, -1) + 1 for each in (frame.chain if frame else ())), default=0)
        # What goes through a list waits until a loop over all its items has ended.
        level = max(
            [
                level,
                *(levels.get(items, 0) + 1 for items in crossed if not isinstance(items, nodes.TableRows)),
            ]
        )
        for need in needs(*own):
            at = need.frame if isinstance(need, Definition) else None
            level = max(level, levels.get(need, 0) + bool(at and at.items in crossed))
        levels[step] = level
        if frame:
            last.setdefault(frame.items, len(last))

    def place(step: Scheduled) -> tuple[int, ...]:
        frame = _frame_of(step)
        return levels[step], len(frame.chain) if frame else 0, last[frame.items] if frame else 0

    return [list(together) for _, together in groupby(sorted(scheduled, key=place), place)]


class DecideFunction:
    """It takes `given`, as `Fields.take` makes it, and leaves `conclusions`.

    With `trusting`, values of open kind are not checked to be of the kind that the core was made for.
    """

    def __init__(self, core: Core, module: Module, trusting: bool = True) -> None:
        self.core, self.module, self._trusting = core, module, trusting
        self._shared = Shared(module, Formulas(module))
        self.code = code = Statements(self._shared)
        outputs = self.outputs()
        self._inputs = {
            each.body.attribute.slot: each for each in core.inputs if isinstance(each.body, nodes.Input)
        }
        self._done: set[object] = set(core.inputs)
        wanted = [*outputs, *self.optional_outputs()]
        steps = self._steps_for(wanted)
        roots = [*wanted, *(body for step in steps for body in self._bodies(step))]
        every_node = list(walk(*roots))
        self._readers = Counter(need for root in roots for need in needs(root))
        self._numbered = {node.at.items for node in every_node if isinstance(node, nodes.Position)}
        self._fused = self._first_matches_to_fuse(steps)
        if core.lists:
            code.names[runtime.Matches] = matches = module.name("matches")
            code.lines.add(f"{matches} = {module.ref(runtime.Matches, 'Matches')}()")
        self._unpack("given", None, module.is_tuned)
        self._work_out(steps if len(wanted) == len(outputs) else self._steps_for(outputs))
        self.finish()

    def _steps_for(self, outputs: Sequence[Node]) -> list[Scheduled]:
        return [
            step
            for step in schedule(outputs)
            if (step.loop if isinstance(step, Rounds) else step) not in self._done
        ]

    def _work_out(self, steps: list[Scheduled]) -> None:
        self._done.update(step.loop if isinstance(step, Rounds) else step for step in steps)
        for together in _in_few_loops(steps) if self.core.lists else [steps] * bool(steps):
            with self._each_item(_frame_of(together[0])):
                for step in together:
                    self._step(step)

    @contextmanager
    def also(self, outputs: Sequence[Node]) -> Iterator[None]:
        """Works out some of the optional outputs, for a block that ends the function."""
        done, names = self._done.copy(), self.code.names.copy()
        offsets = {items: own.copy() for items, own in self._shared.offsets.items()}
        self._work_out(self._steps_for(outputs))
        yield
        self._done, self.code.names = done, names
        self._shared.offsets |= offsets

    def optional_outputs(self) -> list[Node]:
        return []

    def outputs(self) -> list[Node]:
        return self.core.outputs

    def finish(self) -> None:
        code, core = self.code, self.core
        for fault in core.faults:
            with code.lines.block(f"if {bare(code.condition(fault.condition))}"):
                self.refuse(fault)
        self._report("conclusions", core.report)

    def refuse(self, fault: Fault) -> None:
        self.code.lines.add(f"raise {self.module.ref(runtime.UnusualError)}")

    @property
    def kept(self) -> dict[Definition, str]:
        """The local that holds each definition about the case, once the function has run."""
        return {
            key[0]: name
            for key, name in self.code.names.items()
            if isinstance(key, tuple) and isinstance(key[0], Definition) and not key[0].loop
        }

    @staticmethod
    def _bodies(step: Scheduled) -> list[Node]:
        if not isinstance(step, Rounds):
            return bodies(step)
        changes = (part for variable in step.variables for part in (variable.start, variable.following))
        return [step.loop.again, *changes, *(definition.body for definition in step.definitions)]

    def _first_matches_to_fuse(self, steps: Sequence[Scheduled]) -> set[Definition]:
        """Those that only pick a value, which one `if` statement can do at once."""
        fused = set()
        for step in steps:
            if (
                isinstance(step, Definition)
                and isinstance(step.body, nodes.Pick)
                and isinstance(step.body.place, nodes.Read)
            ):
                place = step.body.place.definition
                alone = (
                    self._readers[place] == 1
                    and place.frame is step.frame
                    and place not in needs(*step.body.values)
                )
                if (
                    alone
                    and isinstance(place.body, nodes.First)
                    and not self.code.blocks(place.body.conditions, True)
                ):
                    fused.add(place)
        return fused

    # Inputs

    def _unpack(self, raw: str, owner: ItemList | None, converts: bool = True) -> None:
        """Names and checks what the case or an item comes with, and then does so for the items of its lists."""
        code, core = self.code, self.core
        frame = core.lists[owner].frame if owner else None
        attributes = core.plan.givable(owner)
        usual = [each for each in attributes if not each.is_checked]
        if not any(each.slot in self._inputs for each in attributes[len(usual) :]):
            attributes = usual
        elif converts:
            with code.lines.block(f"if len({raw}) == {len(usual)}"):
                code.lines.add(f"{raw} += {(None,) * (len(attributes) - len(usual))}")
        names = [self.module.name(each.name) for each in attributes]
        code.lines.add(f"[{', '.join(names)}] = {raw}")
        for attribute, name in zip(attributes, names, strict=True):
            definition = self._inputs[attribute.slot]
            assert isinstance(definition.body, nodes.Input)
            if attribute.items:
                name = self._items(core.lists[attribute.items], name, definition.body.nullable, converts)
            elif converts:
                self.check(name, attribute, definition.body)
            code.names[definition, frame] = name

    def _items(self, items: nodes.Items, raws: str, nullable: bool, converts: bool = True) -> str:
        """Makes a list's items from their raw values, and gives the local with their number."""
        code, frame, name = self.code, items.frame, self.module.name
        made, raw, count = name(items.attribute.name), name("given"), name("count")
        code.lines.add(
            f"{made} = []", f"{count} = {f'nan if {raws} is None else ' * nullable}float(len({raws}))"
        )
        outside = code.names.copy()
        with code.lines.block(f"for {raw} in {raws}{' or ()' * nullable}"):
            if items in self._numbered:
                code.names[POSITION, frame] = f"len({made}) + 1.0"
            self._unpack(raw, items.attribute.items, converts)
            code.lines.add(f"{made}.append([{self._keep(frame, outside)}])")
        code.names = outside | {(items, frame.holder): made}
        return count

    def _keep(self, frame: Frame, outside: dict[object, str]) -> str:
        """Gives each new local about the item an offset, and lists those locals."""
        offsets = self._shared.offsets.setdefault(frame.items, {})
        fresh = {
            key[0]: name
            for key, name in self.code.names.items()
            if key not in outside and isinstance(key, tuple) and key[1] is frame
        }
        offsets.update({key: len(offsets) + place for place, key in enumerate(fresh)})
        return ", ".join(fresh.values())

    def converter(self, attribute: Attribute, value: nodes.Input, known: dict[Any, Any] | None) -> str:
        """A function that gives the slot's value for whatever is given."""
        trusting, null = self._trusting, nan if value.numeric else None

        def checked(given: Any) -> Any:
            if attribute.open_kind and not trusting and apparent_kind(given) is not attribute.kind:
                raise runtime.UnusualError
            held = convert(attribute, given)
            if (held is None and not value.nullable) or (type(held) is float and abs(held) > value.size):
                raise runtime.UnusualError
            return null if held is None else held

        return self.module.ref(checked if known is None else runtime.remembering(checked, known))

    def check(self, name: str, attribute: Attribute, value: nodes.Input) -> None:
        """The usual sorts of value are let through in line. The rest go to the one definition of conversion."""
        lines, ref = self.code.lines, self.module.ref
        if attribute.is_list:
            lines.add(f"{name} = {self.converter(attribute, value, None)}({name})")
        elif attribute.kind is Kind.BOOLEAN and not attribute.closed:
            with lines.block(f"if {name} is not True and {name} is not False"):
                lines.add(f"{name} = {self.converter(attribute, value, None)}({name})")
        elif attribute.kind is Kind.NUMBER and not attribute.closed:
            low, high = attribute.bounds or (-LARGEST_PLAIN_NUMBER, LARGEST_PLAIN_NUMBER)
            low, high = max(low, 1 - LARGEST_PLAIN_NUMBER), min(high, LARGEST_PLAIN_NUMBER - 1)
            converted = f"{self.converter(attribute, value, None)}({name})"
            in_range = f"{ceil(low)} <= {name} <= {floor(high)}"
            whole = f"{name} + 0.0 if type({name}) is int and {in_range} else {converted}"
            with (
                ExitStack()
                if attribute.whole
                else lines.block(f"if not (type({name}) is float and {ref(low)} <= {name} <= {ref(high)})")
            ):
                lines.add(f"{name} = {whole}")
        else:
            known: dict[Any, Any] = {}
            lines.add(
                f"{name} = {ref(known)}.get({name}) or {self.converter(attribute, value, known)}({name})"
            )

    # Definitions

    @contextmanager
    def _each_item(self, frame: Frame | None) -> Iterator[None]:
        code = self.code
        with ExitStack() as nested:
            for each in frame.chain if frame else ():
                nested.enter_context(code.each(each, code.items_of(each)))
            outside = code.names.copy()
            yield
            if frame:
                code.lines.add(f"{code.names[frame]} += [{self._keep(frame, outside)}]")

    def _step(self, step: Scheduled) -> None:
        code = self.code
        if isinstance(step, Rounds):
            self._rounds(step)
        elif isinstance(step, NewItems):
            raws, attributes = self.module.name("new"), self.core.plan.givable(step.attribute.items)
            code.lines.add(f"{raws} = []")
            for made in step.creations:
                with code.matches(made.over, made.condition, made.branch):
                    values = (
                        code.value(made.values[each.slot])
                        if each.slot in made.values
                        else "nan"
                        if each.numeric
                        else "None"
                        for each in attributes
                    )
                    code.lines.add(f"{raws}.append(({''.join(f'{value}, ' for value in values)}))")
            self._items(step, raws, nullable=False, converts=False)
        elif step not in self._fused:
            name, body = self.module.name(step.name), step.body
            code.about = step.name
            if (
                isinstance(body, nodes.Pick)
                and isinstance(body.place, nodes.Read)
                and body.place.definition in self._fused
            ):
                assert isinstance(body.place.definition.body, nodes.First)
                code.first_match(name, body.place.definition.body, body)
            else:
                code.assign(name, body)
            code.names[step, step.frame] = name

    def _rounds(self, rounds: Rounds) -> None:
        code = self.code
        for variable in rounds.variables:
            name = self.module.name(variable.name)
            code.assign(name, variable.start)
            code.names[variable] = name
        with code.lines.block("while True"):
            for definition in rounds.definitions:
                self._step(definition)
            with code.lines.block(f"if not {code.condition(rounds.loop.again)}"):
                code.lines.add("break")
            following = "".join(f"{code.value(variable.following)}, " for variable in rounds.variables)
            code.lines.add(
                f"[{', '.join(code.names[variable] for variable in rounds.variables)}] = {following}"
            )

    # Conclusions

    def _report(self, target: str, entries: Sequence[Reported]) -> None:
        code, ref = self.code, self.module.ref
        sure = next(
            (at for at, each in enumerate(entries) if not each.value or each.value.nullable), len(entries)
        )
        pairs = (
            f"{ref(each.attribute.own_name)}: {self.shown(each.value)}"
            for each in entries[:sure]
            if each.value
        )
        code.lines.add(f"{target} = {{{', '.join(pairs)}}}")
        for attribute, value, frame, fields in entries[sure:]:
            entry = f"{target}[{ref(attribute.own_name)}]"
            if value:
                with code.matches((), nodes.Not(nodes.Missing(value)) if value.nullable else nodes.TRUE):
                    code.lines.add(f"{entry} = {self.shown(value)}")
                continue
            assert frame
            listed, one = self.module.name(attribute.name), self.module.name(frame.name)
            with code.lines.block(f"if {code.items_of(frame)}"):
                code.lines.add(f"{entry} = {listed} = []")
                with code.each(frame, code.items_of(frame)):
                    self._report(one, fields)
                    code.lines.add(f"{listed}.append({one})")

    def shown(self, value: Value) -> str:
        source = self.code.value(value)
        if value.kind in (Kind.TEXT, Kind.BOOLEAN):
            return f"list({source})" if value.is_list else source
        if value.kind is Kind.NUMBER and not value.is_list and self.module.is_tuned:
            exact = "" if value.size <= 2**53 else f" and abs({source}) <= {2.0**53}"
            return f"int({source}) if {source}.is_integer(){exact} else {source}"
        return f"{self.module.ref(shown)}({self.module.ref(value.kind)}, {source})"


class FiredFunction(DecideFunction):
    """It returns the branches that fire, and whether any attribute is undecided."""

    def _undecided(self) -> nodes.Condition:
        core = self.core
        return make.any_of(*(make.exists(core.chain_of(each), when) for each, when in core.undecided.items()))

    def outputs(self) -> list[Node]:
        firings = (
            (nodes.Exists(each.over, nodes.TRUE), each.place, *each.counts.values())
            for each in self.core.firings
        )
        return [*(node for own in firings for node in own), self._undecided()]

    def finish(self) -> None:
        code, lines = self.code, self.code.lines
        lines.add("fired = []")
        for branches, place, counts, over in self.core.firings:
            with code.matches(over, nodes.TRUE):
                if place.is_list:
                    lasts = ", ".join(f"{slot}: {code.condition(when)}" for slot, when in counts.items())
                    found = f"map({self.module.ref(branches)}.__getitem__, map(int, {code.value(place)}))"
                    lines.add(
                        f"lasts = {{{lasts}}}", f"fired += [each for each in {found} if lasts[each.slot]]"
                    )
                    continue
                with code.matches((), make.all_of(*counts.values(), make.present(place))):
                    lines.add(f"fired.append({self.module.ref(branches)}[int({code.value(place)})])")
        lines.add(f"return fired, {code.condition(self._undecided())}")
