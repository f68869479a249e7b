"""Writes a function of one record: it takes in the inputs, and works out the definitions that some outputs need."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager

from ruleengine.core import nodes
from ruleengine.core.graph import Rounds, Scheduled, frames_in, needs, walk
from ruleengine.core.lowering import Core
from ruleengine.core.nodes import Definition, Frame, Items, NewItems, Node
from ruleengine.engine.record.checks import write_check
from ruleengine.engine.record.first_match import FirstMatch
from ruleengine.engine.record.loops import each, matches
from ruleengine.engine.record.module import Module
from ruleengine.engine.record.ordering import frame_of, in_few_loops, nodes_of, picks_in_place, steps_for
from ruleengine.engine.record.runtime import Matches
from ruleengine.engine.record.statements import Statements
from ruleengine.engine.record.variety import variety
from ruleengine.engine.record.writer import POSITION, Shared
from ruleengine.plan.model import Attribute


class Function:
    """Its inputs are in `given`, as `Fields.take` makes it; or, in a module that is not tuned, converted.

    `outputs` are all the nodes that it will ask for. `known` has the locals of definitions that come worked out.
    With `trusting`, values of open kind are not checked to be of the kind that the core was made for.
    """

    def __init__(
        self,
        core: Core,
        module: Module,
        outputs: Sequence[Node],
        known: Mapping[Definition, str] | None = None,
        trusting: bool = True,
    ) -> None:
        self.core, self.module, self._trusting = core, module, trusting
        self.code = code = Statements(Shared(module))
        code.names |= {(definition, None): name for definition, name in (known or {}).items()}
        self._known: set[object] = {*core.inputs, *(known or ())}
        self._inputs = {d.body.attribute.slot: d for d in core.inputs if isinstance(d.body, nodes.Input)}
        code.varieties.update({each: variety(each.body, {}) for each in core.inputs})
        roots = [*outputs, *(node for step in steps_for(outputs, self._known) for node in nodes_of(step))]
        # An item keeps what something that is still to be written reads.
        self._readers = Counter(need for root in roots for need in needs(root))
        self._numbered = (
            {n.at.items for n in walk(*roots) if isinstance(n, nodes.Position)} if core.lists else ()
        )
        # The case's lists whose items are not taken in yet, so that the first loop over them can do that too.
        self._raw_lists: dict[Items, str] = {}
        self._picks: dict[Definition, Definition] = {}
        self._picked_from: set[Definition] = set()
        if core.lists:
            code.names[Matches] = module.name("matches")
        if known is None or core.lists or not self._readers.keys().isdisjoint(core.inputs):
            self._take_in("given", None, module.is_tuned)

    def source(self, name: str, parameters: list[str]) -> str:
        code = self.code
        header, _, body = code.lines.function(name, parameters).partition("\n")
        counter = (
            f"    {code.names[Matches]} = {self.module.ref(Matches)}()\n"
            if code.shared.counts_matches
            else ""
        )
        return f"{header}\n{counter}{body}"

    def work_out(self, outputs: Sequence[Node]) -> None:
        groups = in_few_loops(steps_for(outputs, self._known))
        steps = [step for together in groups for step in together]
        self._known.update(steps)
        self._picks = picks_in_place(steps)
        self._picked_from = set(self._picks.values())
        for together in groups:
            frame = frame_of(together[0])
            if self._raw_lists:
                crossed = frames_in(*(node for step in together for node in nodes_of(step)))
                inside = frame.chain if frame and frame.holder else ()
                self._make_lists([each.chain[0].items for each in (*crossed, *inside)])
            with self._each_item(frame) if frame else ExitStack():
                for step in together:
                    self._step(step)
        self._make_lists(list(self._raw_lists))

    @contextmanager
    def aside(self, outputs: Sequence[Node]) -> Iterator[None]:
        """Works out more, for a block that ends the function."""
        code = self.code
        before = self._known.copy(), self._readers.copy()
        offsets = {items: own.copy() for items, own in code.shared.offsets.items()}
        with code.scope():
            self.work_out(outputs)
            yield
        self._known, self._readers = before
        code.shared.offsets |= offsets

    @property
    def kept(self) -> dict[Definition, str]:
        """The local that holds each definition about the case, other than its inputs."""
        named = ((key[0], name) for key, name in self.code.names.items() if isinstance(key, tuple))
        return {
            each: name
            for each, name in named
            if isinstance(each, Definition) and not each.loop and not isinstance(each.body, nodes.Input)
        }

    def _attributes(self, frame: Frame | None) -> list[Attribute]:
        """Those that the core lets the case, or an item, come with."""
        givable = self.core.plan.givable(frame.items.attribute.items if frame else None)
        return [each for each in givable if each.slot in self._inputs]

    def _take_in(self, raw: str, frame: Frame | None, checks: bool) -> None:
        """Names and checks what the case or an item comes with."""
        code, core = self.code, self.core
        attributes = self._attributes(frame)
        usual = [each for each in attributes if not each.is_checked]
        if checks and len(usual) < len(attributes):
            with code.lines.block(f"if len({raw}) == {len(usual)}"):
                code.lines.add(f"{raw} += {(None,) * (len(attributes) - len(usual))}")
        names = [self.module.name(each.name) for each in attributes]
        code.lines.add(f"[{', '.join(names)}] = {raw}")
        for place, (attribute, name) in enumerate(zip(attributes, names, strict=True)):
            definition = self._inputs[attribute.slot]
            assert isinstance(definition.body, nodes.Input)
            if attribute.items:
                items, nullable = core.lists[attribute.items], definition.body.nullable
                self._raw_lists[items] = f"{name} or ()" if nullable else name
                given, name = name, self.module.name(f"{attribute.name} count")
                code.lines.add(f"{name} = {f'nan if {given} is None else ' * nullable}len({given}) + 0.0")
                if frame:
                    self._make_lists([items], checks)
            elif checks:
                write_check(code, name, f"{raw}[{place}]", definition.body, self._trusting)
            code.names[definition, frame] = name

    def _make_lists(self, lists: Sequence[Items], checks: bool = True) -> None:
        for items in lists:
            if items in self._raw_lists:
                with self._making(items, checks):
                    pass

    @contextmanager
    def _making(self, items: Items, checks: bool = True) -> Iterator[None]:
        """A loop that makes a list's items from their raw values. Its body may work out more about each."""
        code, frame, made = self.code, items.frame, self.module.name(f"{items.attribute.name} items")
        outside = code.names.copy()
        code.lines.add(f"{made} = []")
        with each(code, frame, self._raw_lists.pop(items)):
            if items in self._numbered:
                code.names[POSITION, frame] = position = self.module.name("position")
                code.lines.add(f"{position} = len({made}) + 1.0")
            self._take_in(code.names[frame], frame, checks and self.module.is_tuned)
            yield
            code.lines.add(f"{made}.append([{self._keep(frame, outside)}])")
        code.names[items, frame.holder] = made

    @contextmanager
    def _each_item(self, frame: Frame) -> Iterator[None]:
        code = self.code
        if frame.items in self._raw_lists:
            with self._making(frame.items):
                yield
            return
        with matches(code, frame.chain):
            outside = code.names.copy()
            yield
            code.lines.add(f"{code.names[frame]} += [{self._keep(frame, outside)}]")

    def _keep(self, frame: Frame, outside: dict[object, str]) -> str:
        """Gives an offset to each new local about the item that is still to be read, and lists those locals."""
        offsets = self.code.shared.offsets.setdefault(frame.items, {})
        fresh = {
            key[0]: name
            for key, name in self.code.names.items()
            if key not in outside and isinstance(key, tuple) and key[1] is frame
            if not isinstance(key[0], Definition) or self._readers[key[0]] > 0
        }
        offsets.update({key: len(offsets) + place for place, key in enumerate(fresh)})
        return ", ".join(fresh.values())

    def _step(self, step: Scheduled) -> None:
        if isinstance(step, Rounds):
            self._rounds(step)
        elif isinstance(step, NewItems):
            self._new_items(step)
        elif step not in self._picked_from:
            self._define(step)

    def _define(self, step: Definition) -> None:
        code, name, first = self.code, self.module.name(step.name), self._picks.get(step)
        code.about = step.name
        if first and isinstance(first.body, nodes.First) and isinstance(step.body, nodes.Pick):
            place = self.module.name(first.name)
            FirstMatch(code, place, first.body, (name, step.body)).write()
            code.names[first, step.frame] = place
        else:
            code.assign(name, step.body)
        code.names[step, step.frame] = name
        if self.module.is_tuned:
            code.varieties[step] = variety(step.body, code.varieties)
        if step.frame:
            self._readers.subtract([*needs(step.body), *(needs(first.body) if first else ())])

    def _new_items(self, items: NewItems) -> None:
        code, attributes = self.code, self._attributes(items.frame)
        raws = self._raw_lists[items] = self.module.name(f"new {items.attribute.name}")
        code.lines.add(f"{raws} = []")
        for made in items.creations:
            with matches(code, made.over, made.condition, made.branch):
                values = (
                    code.value(made.values[a.slot])
                    if a.slot in made.values
                    else "nan"
                    if a.numeric
                    else "None"
                    for a in attributes
                )
                code.lines.add(f"{raws}.append([{', '.join(values)}])")
        self._make_lists([items], checks=False)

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
            names = "".join(f"{code.names[variable]}, " for variable in rounds.variables)
            code.lines.add(
                f"{names}= {''.join(f'{code.value(each.following)}, ' for each in rounds.variables)}"
            )
