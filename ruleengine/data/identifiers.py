"""Columns that name their rows, so that nothing learned from them could hold for a new one."""

from __future__ import annotations

import re
from enum import Enum, auto
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from ruleengine.data.table import Column
from ruleengine.language.values import Kind, fold

FEWEST_IDENTIFIED_ROWS = 12
# It takes more rows to tell by the values alone.
FEWEST_COUNTED_ROWS = 50
_GLANCED_ROWS = 64
# Words in a column's name: the first two can only mean an identifier, and the others may also count things.
_ID_WORDS = {"id", "identificador", "identifier"}
_CODE_WORDS = {"cod", "codigo", "code"}
_NUMBERING_WORDS = {"n", "no", "nº", "nr", "nro", "num", "numero", "number", "index", "indice"}
# Whole names: the first can only be numbered, and the others may also be amounts.
_NUMBERED = {"cliente", "client", "customer", "paciente", "patient", "usuario", "user", "socio", "member"}
_NUMBERED |= {"alumno", "student", "empleado", "employee", "fila", "row", "unnamed: 0"}
_NUMBERED_OR_PRICED = {"pedido", "order", "factura", "invoice"}
# Words for quantities, which a designed table may step through one by one.
_MEASURES = {"edad", "age", "metros", "meters", "metres", "m2", "km", "kg", "peso", "weight", "altura"}
_MEASURES |= {"height", "precio", "price", "importe", "amount", "ingresos", "income", "cantidad", "quantity"}
_MEASURES |= {"size", "dosis", "dose", "temperatura", "temperature", "puntos", "score", "dias", "days"}
_MEASURES |= {"meses", "months"}


class _Naming(Enum):
    """What a column's name says that it holds."""

    ID = auto()
    CODE = auto()
    NUMBER = auto()
    MEASURE = auto()
    NONE = auto()


def is_identifier(column: Column) -> bool:
    """Whether a column holds text that hardly ever repeats, or mostly does not, as with ticket numbers."""
    if not column.nominal or len(column.categories) < FEWEST_IDENTIFIED_ROWS:
        return False
    uses, rows = np.bincount(column.values + 1, minlength=2)[1:], len(column.values)
    once = np.count_nonzero(uses == 1)
    is_mostly_new = once >= max(FEWEST_COUNTED_ROWS, rows / 2) and uses.max() <= rows / 20
    return bool(is_mostly_new or once >= max(FEWEST_IDENTIFIED_ROWS, 0.95 * rows))


def is_serial_number(column: Column) -> bool:
    """Whether whole numbers name or count the rows, to judge by the column's name and by how they lie."""
    if column.kind not in (Kind.NUMBER, Kind.INTEGER) or (column.values[:_GLANCED_ROWS] % 1 > 0).any():
        return False
    values = column.values[~column.missing]
    if len(values) < FEWEST_IDENTIFIED_ROWS:
        return False
    name, density = _naming(column.name), len(values) / (float(values.max()) - float(values.min()) + 1)
    if name is _Naming.ID:
        # One customer may have several rows.
        return not (values % 1).any() and len(np.unique(values)) >= max(
            FEWEST_IDENTIFIED_ROWS, len(values) / 2
        )
    if name is _Naming.NONE:
        is_serial = len(values) >= FEWEST_COUNTED_ROWS and density <= 1 and _counts_rows(values, density)
    else:
        # A count of things that never repeats is spread out; half of a numbering, as in a fold, is still dense.
        is_serial = name is _Naming.CODE or (name is _Naming.NUMBER and density > 0.4)
    return bool(is_serial) and holds_distinct_whole_numbers(column)


def _counts_rows(values: NDArray[np.float64], density: float) -> bool:
    """Whether numbers, if they never repeat, lie too close together or too well in order to be measurements."""
    if values.min() >= 1800 and values.max() <= 2200:
        return False
    # The pairs that would coincide, were the numbers drawn at random from their range.
    coincidences = len(values) * density / 2
    return bool(coincidences > 15 or (density > 0.1 and (np.diff(values) > 0).all()))


def holds_distinct_whole_numbers(column: Column) -> bool:
    if column.kind not in (Kind.NUMBER, Kind.INTEGER):
        return False
    values = column.values[~column.missing]
    return (
        len(values) >= FEWEST_IDENTIFIED_ROWS
        and not (values % 1).any()
        and len(np.unique(values)) == len(values)
    )


@lru_cache(maxsize=4096)
def _naming(name: str) -> _Naming:
    words = set(re.findall(r"[^\W_]+", fold(re.sub("(?<=[a-z])(?=[A-Z])", " ", name))))
    numbers_a_thing = words & _NUMBERING_WORDS and words & (_NUMBERED | _NUMBERED_OR_PRICED)
    if words & _ID_WORDS:
        return _Naming.ID
    if words & _CODE_WORDS or numbers_a_thing or fold(name) in _NUMBERED:
        return _Naming.CODE
    if words & _NUMBERING_WORDS or fold(name) in _NUMBERED_OR_PRICED:
        return _Naming.NUMBER
    is_measure = words & _MEASURES or re.fullmatch(r"[xyzt]\d*|.+\(.+\)", name)
    return _Naming.MEASURE if is_measure else _Naming.NONE
