"""The elements of a DMN file and of those that it imports."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from ruleengine.data.source import Source
from ruleengine.importers.feel.names import spaced
from ruleengine.importers.xml import read_xml
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg

MOST_DEPTH = 64
MOST_IMPORTS_DEEP = 16
_DEFINED = ("inputData", "decision", "businessKnowledgeModel", "decisionService")
_NAMED = (*_DEFINED, "variable", "itemComponent", "formalParameter", "column", "output", "import")


def name_of(element: Element | None) -> str:
    return "" if element is None else spaced(element.get("name") or "")


def text_of(element: Element | None) -> str:
    return "" if element is None else element.findtext("text") or ""


class Model:
    """`prefix` starts the attributes of an imported model, as its import's name does in FEEL."""

    def __init__(self, root: Element, prefix: str = "") -> None:
        level = [root]
        for _ in range(MOST_DEPTH):
            level = [child for element in level for child in element]
        if level:
            raise RuleError(msg("it is nested more than the limit of {most} deep", most=MOST_DEPTH))
        self.root, self.prefix = root, prefix
        self.namespace = root.get("namespace", "")
        self.elements = [each for each in root if each.tag in _DEFINED]
        self.by_id = {each.get("id"): each for each in self.elements}
        self.types = {name_of(each): each for each in root.findall("itemDefinition")}
        self.imports: dict[str, Model] = {}

    def family(self) -> Iterator[Model]:
        seen = [self]
        for model in seen:
            seen += [each for each in dict.fromkeys(model.imports.values()) if each not in seen]
        return iter(seen)

    def names(self) -> set[str]:
        return {name_of(each) for model in self.family() for each in model.root.iter() if each.tag in _NAMED}

    def required(self, element: Element) -> Iterator[tuple[str, Model, Element]]:
        """What an element may read, each with the name of the import that brings it, if one does."""
        for link in (
            *element.findall("informationRequirement/*[@href]"),
            *element.findall("knowledgeRequirement/*[@href]"),
        ):
            namespace, _, key = link.get("href", "").rpartition("#")
            owners = [("", self)] if namespace in ("", self.namespace) else self.imports.items()
            found = [
                (name, each)
                for name, each in owners
                if namespace in ("", each.namespace) and key in each.by_id
            ]
            if not found:
                raise RuleError(
                    msg("it requires {link:.200}, which is not in the model", link=link.get("href"))
                )
            yield from ((name, each, each.by_id[key]) for name, each in found)


def load_model(root: Element, source: Source) -> Model:
    """An import is the `.dmn` file beside the model that has its namespace. No address in the model is followed."""
    folder = Path(source.content).parent if isinstance(source.content, str) else None
    files = iter(sorted(folder.glob("*.dmn")) if folder else ())
    roots: dict[str, Element] = {}
    loaded: dict[str, Model] = {}

    def beside(namespace: str) -> Element:
        while namespace not in roots and (path := next(files, None)):
            try:
                other = read_xml(Source(path)) if path.is_file() else Element("")
            except RuleError:
                continue
            roots.setdefault(other.get("namespace", ""), other)
        if namespace not in roots:
            raise RuleError(
                msg(
                    "it imports {namespace:.200}, and no readable .dmn file beside it has that namespace",
                    namespace=namespace,
                ),
                hint=msg("put the imported model in the same folder"),
            )
        return roots[namespace]

    def load(element: Element, prefix: str, within: tuple[str, ...]) -> Model:
        model = Model(element, prefix)
        within = (*within, model.namespace)
        for each in element.findall("import"):
            namespace, name = each.get("namespace", ""), name_of(each)
            if "dmn" not in each.get("importType", "dmn").lower():
                continue
            if namespace in within or len(within) > MOST_IMPORTS_DEEP:
                raise RuleError(
                    msg("its imports form a cycle, or are over {most} deep", most=MOST_IMPORTS_DEEP)
                )
            if namespace not in loaded:
                loaded[namespace] = load(beside(namespace), f"{prefix}{name}." if name else prefix, within)
            model.imports[name] = loaded[namespace]
        return model

    return load(root, "", ())
