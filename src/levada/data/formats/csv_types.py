"""The types that a column of text can have, each with the SQL that tests a cell and the SQL that reads it."""

import re
from collections.abc import Callable
from typing import NamedTuple

import duckdb

from levada.data import database
from levada.data.columns import MAX_DECIMAL_DIGITS, quote
from levada.problems import Failure, suggest

Sql = Callable[[str], str]
"""From the SQL of a cell."""
Quick = Callable[[str, str], str]
"""From the SQL of a cell and of its value: a cheap test, which spares most cells the regular expression."""

_FLOAT_DIGITS = 15
"""So many digits always survive in a float."""
_WHOLE = "(0|[1-9][0-9]*)"
_DAY = "[1-9][0-9]{3}-[0-9]{2}-[0-9]{2}"
_MINUTE = "([01][0-9]|2[0-3]):[0-5][0-9]"
_SECOND = r":[0-5][0-9](\.[0-9]{1,6}0*)?"
_MOMENT = f"{_DAY}[T ]{_MINUTE}({_SECOND})?"
_SPACES = " \u00a0\u202f\u2009"
_APOSTROPHES = "'\u2019"
_CODE_SHAPES = {"Y": "[0-9]{4}", **dict.fromkeys("dmyHIMS", "[0-9]{1,2}"), **dict.fromkeys("aAbBp", r"\pL+")}
_DECLARED_DECIMAL = re.compile(r"(?:decimal|numeric)\(([0-9]{1,3})(?:,([0-9]{1,3}))?\)")


class CellType(NamedTuple):
    type: str
    test: Sql
    read: Sql
    quick: Quick | None = None

    def fits(self, cell: str, value: str | None = None) -> str:
        """SQL that is true if the cell is of this type or empty. `value` is the cell, if it has been read already."""
        quick = f"WHEN {self.quick(cell, value or self.read(cell))} THEN true " if self.quick else ""
        return f"CASE {quick}WHEN {cell} IS NULL OR {self.test(cell)} THEN true ELSE trim({cell}) = '' END"


def _spelled(pattern: str, cell: str) -> str:
    return f"regexp_full_match({cell}, {quote(f' *({pattern}) *')})"


def _escaped(text: str) -> str:
    return "".join(f"\\x{{{ord(each):x}}}" for each in text)


def _cast(type: str, pattern: str, quick: Quick | None = None) -> CellType:
    def read(cell: str) -> str:
        return f"TRY_CAST({cell} AS {type})"

    return CellType(type, lambda cell: f"{_spelled(pattern, cell)} AND {read(cell)} IS NOT NULL", read, quick)


def _boolean(true: str, false: str) -> CellType:
    return CellType(
        "BOOLEAN",
        lambda cell: _spelled(f"(?i){true}|{false}", cell),
        lambda cell: f"CASE WHEN trim({cell}) <> '' THEN {_spelled(f'(?i){true}', cell)} END",
    )


def _same_integer(cell: str, value: str) -> str:
    return f"{value}::VARCHAR = {cell}"


def _same_date(cell: str, value: str) -> str:
    return f"{value}::VARCHAR = {cell} AND {value} BETWEEN DATE '1000-01-01' AND DATE '9999-12-31'"


# The test is always true, but makes DuckDB look at the bytes.
TEXT = CellType("VARCHAR", lambda cell: f"{cell} <> ''", lambda cell: cell)
NOTHING = CellType("NULL", lambda _: "false", lambda _: "NULL")
DOUBTFUL = NOTHING._replace(type="VARCHAR")
"""Numbers that can be read in two ways. No cell fits it, so the next survey weighs them all."""
_INTEGER = _cast("BIGINT", "0|-?[1-9][0-9]*", _same_integer)
_DATE = _cast("DATE", _DAY, _same_date)
_TIMESTAMP = _cast("TIMESTAMP", _MOMENT)
_ZONED = _cast("TIMESTAMPTZ", f"{_MOMENT}(Z|[-+][01][0-9](:?[0-5][0-9])?)")


class Notation:
    """How the files write their fractions and dates, and so the types that their columns may have."""

    def __init__(
        self, mark: str, date_format: str | None, thousands: str | None = None, *, is_mark_told: bool = False
    ) -> None:
        self._mark = mark
        self._point = re.escape(mark)
        self._other = "," if mark == "." else "."
        self._is_told = is_mark_told or bool(thousands)
        self._thousands = thousands
        told = _SPACES if thousands and thousands in _SPACES else thousands
        self._separators = told or self._other + _SPACES + _APOSTROPHES
        groups = "|".join(f"({_escaped(each)}[0-9]{{3}})+" for each in self._separators)
        self._groups = f"-?[1-9][0-9]{{0,2}}({groups})({self._point}[0-9]+)?"
        self.date_format = date_format
        self.formatted = _formatted(date_format) if date_format else None
        fraction = f"-?{_WHOLE}?{self._point}[0-9]+"
        self.long_fraction = CellType(
            "DECIMAL", lambda cell: f"({_spelled(fraction, cell)} OR {_INTEGER.test(cell)})", str
        )
        """Stands for every decimal, until the digits are counted."""
        self.double = self._double()
        self.long_grouped = self._grouped(self.long_fraction)
        """Stands for every number with thousands separators, until the digits are counted."""
        self.foreign = CellType("VARCHAR", lambda cell: _spelled(f"-?{_WHOLE}([{self._other}][0-9]+)?", cell), str)
        """Numbers, if the decimal mark were the other one."""
        self.candidates = [
            _boolean("true", "false"),
            _INTEGER,
            self.double,
            self.long_fraction,
            _DATE,
            _TIMESTAMP,
            _ZONED,
            _cast("TIME", _MINUTE + _SECOND),
            self.long_grouped,
            self.foreign,
        ]
        """A column has the first that all its cells fit."""

    def _pointed(self, cell: str) -> str:
        return cell if self._mark == "." else f"replace({cell}, ',', '.')"

    def _as(self, type: str) -> Sql:
        return lambda cell: f"TRY_CAST({self._pointed(cell)} AS {type})"

    def _double(self) -> CellType:
        """A float, if it has every digit that the text has. `12E3`, with no mark or sign, is taken for a code."""
        read, point = self._as("DOUBLE"), self._point
        short = f"-?(0|[1-9][0-9]{{0,14}})({point}[0-9]+)?"
        pattern = f"{short}|-?{_WHOLE}?{point}[0-9]+([eE][-+]?[0-9]+)?|-?{_WHOLE}[eE][-+][0-9]+"

        def digits(text: str) -> str:
            return f"trim(regexp_replace({text}, '[eE].*|[^0-9]', '', 'g'), '0')"

        def test(cell: str) -> str:
            shortest = f"{read(cell)}::VARCHAR"
            return f"{_spelled(pattern, cell)} AND ({shortest} = {cell} OR {digits(shortest)} = {digits(cell)})"

        return CellType(
            "DOUBLE",
            test,
            read,
            lambda cell, _: f"strlen({cell}) <= {_FLOAT_DIGITS} AND regexp_full_match({cell}, '{short}')",
        )

    def fixed(self, scale: int) -> CellType:
        """A float again, but quicker to test where nearly all cells have that many decimals."""
        if not 0 < scale < _FLOAT_DIGITS:
            return self.double
        type = f"DECIMAL({_FLOAT_DIGITS},{scale})"

        def quick(cell: str, value: str) -> str:
            text = f"TRY_CAST({value} AS {type})::VARCHAR"
            return f"{text} = {cell}" if self._mark == "." else f"replace({text}, '.', ',') = {cell}"

        return self.double._replace(quick=quick)

    def _ungrouped(self, cell: str) -> str:
        return f"regexp_replace({cell}, {quote(f'[{_escaped(self._separators)}]')}, '', 'g')"

    def _grouped(self, plain: CellType, condition: Sql = lambda _: "true") -> CellType:
        """That type, or the same with thousands separators in a cell that meets the condition."""

        def test(cell: str) -> str:
            grouped = f"{_spelled(self._groups, cell)} AND {condition(cell)} AND {plain.test(self._ungrouped(cell))}"
            return f"({plain.test(cell)} OR {grouped})"

        def read(cell: str) -> str:
            usual = f"replace({cell}, {quote(self._separators[0])}, '')"
            return f"coalesce({plain.read(usual)}, {plain.read(self._ungrouped(cell))})"

        return CellType(plain.type, test, read, plain.quick)

    def grouped(self, whole: int, scale: int) -> CellType:
        """The type for numbers of so many digits, some with thousands separators."""
        if scale and whole + scale > _FLOAT_DIGITS:
            return TEXT if (exact := self.decimal(whole, scale)) is TEXT else self._grouped(exact)
        fraction = f"({self._point}[0-9]+)?" if scale else ""
        short = f"-?(0|[1-9][0-9]{{0,2}}([{_escaped(self._separators[0])}][0-9]{{3}})*){fraction}"
        return self._grouped(self.double if scale else _INTEGER)._replace(
            quick=lambda cell, _: f"strlen({cell}) <= {_FLOAT_DIGITS} AND regexp_full_match({cell}, {quote(short)})"
        )

    def proves_grouping(self, cell: str) -> str:
        """SQL that is true of a number that no phone number, address or fraction with the other mark looks like."""
        if self._thousands:
            return "true"
        point, spaces = self._point, _SPACES[1:] + _APOSTROPHES
        signs = [
            f".*[0-9]{point}([0-9]{{1,2}}|[0-9]{{4,}})|-?0{point}.*|.*[0-9][^0-9]?[0-9]{{3}}{point}.*|.*[{spaces}].*",
            "-?[0-9]{1,2}( [0-9]{3})+|-?[0-9]{1,2}([.][0-9]{3}){2}|-?[0-9]+(,[0-9]{3}){2,}",
            *([f"-?[0-9]+[{self._other}][0-9]{{3}}"] if self._is_told else []),
        ]
        return _spelled("|".join(signs), cell)

    def raises_doubt(self, cell: str) -> str:
        """SQL that is true of `1,234`, and of `12,50` where the mark is a point, unless a setting has settled it."""
        cents = "|-?[0-9]+,[0-9]{2}" if self._mark == "." else ""
        return "false" if self._is_told else _spelled(f"-?[1-9][0-9]{{0,2}}[{self._other}][0-9]{{3}}{cents}", cell)

    def resembles_date(self, cell: str) -> str:
        """SQL that is true of a cell in the shape of `date_format`, such as the 31st of February."""
        if not (self.formatted and self.date_format):
            return "false"
        parts = re.findall("%-?(.)|(.)", self.date_format)
        if not any(literal for _, literal in parts):
            return self.formatted.test(cell)
        shape = "".join(_escaped(literal) or _CODE_SHAPES.get(code, ".+") for code, literal in parts)
        return f"({_spelled(shape, cell)} OR {self.formatted.test(cell)})"

    def digits(self, cell: str) -> tuple[str, str]:
        """SQL for the number of digits before the mark, and after it."""
        return (
            f"strlen(regexp_extract({self._ungrouped(cell)}, '^[ -]*([0-9]*)', 1))",
            f"strlen(regexp_extract({cell}, '{self._point}([0-9]+)', 1))",
        )

    def decimal(self, whole: int, scale: int) -> CellType:
        """The type for fractions of so many digits."""
        if whole + scale > MAX_DECIMAL_DIGITS:
            return TEXT
        type = f"DECIMAL({whole + scale},{scale})"
        size = f"-?[0-9]{{0,{whole}}}({self._point}[0-9]{{0,{scale}}})?"
        return CellType(
            type, lambda cell: f"{self.long_fraction.test(cell)} AND {_spelled(size, cell)}", self._as(type)
        )

    def declared(self, name: str) -> CellType:
        """A type of the `types` setting. It takes more spellings than a guess does, such as `007`."""
        known = self._declarable()
        key = name.lower().replace(" ", "")
        if key in known:
            return known[key]
        size = _DECLARED_DECIMAL.fullmatch(key)
        digits, scale = (int(size[1]), int(size[2] or 0)) if size else (0, 0)
        if not (0 < digits <= MAX_DECIMAL_DIGITS and scale <= digits):
            hint = suggest(name, [*known, "decimal(12,2)"], "types")
            raise Failure(f'"types" has "{name}", which is not a type; {hint}', "invalid_config")
        return self._number(f"DECIMAL({digits},{scale})", f"[0-9]*({self._point}[0-9]{{0,{scale}}}0*)?")

    def _number(self, type: str, pattern: str) -> CellType:
        read = self._as(type)
        plain = CellType(type, lambda cell: f"{_spelled(f'[-+]?{pattern}', cell)} AND isfinite({read(cell)})", read)
        return self._grouped(plain, lambda cell: f"NOT {self.raises_doubt(cell)}")

    def _declarable(self) -> dict[str, CellType]:
        times = [_DATE, _cast("TIME", f"{_MINUTE}({_SECOND})?"), _cast("TIMESTAMP", f"{_MOMENT}|{_DAY}"), _ZONED]
        by_type = {each.type.lower(): each for each in (*times, self.formatted) if each}
        integer = self._number("BIGINT", f"[0-9]+({self._point}0+)?")._replace(quick=_same_integer)
        number = self._number("DOUBLE", f"[0-9]*({self._point}[0-9]*)?([eE][-+]?[0-9]+)?")
        return {
            **dict.fromkeys(("text", "string"), TEXT),
            **dict.fromkeys(("integer", "int"), integer),
            **dict.fromkeys(("number", "float", "double"), number),
            "boolean": _boolean("true|yes|on|1", "false|no|off|0"),
            "datetime": by_type["timestamp"],
            **by_type,
        }


def _formatted(date_format: str) -> CellType:
    form = quote(date_format)
    fields = set(re.findall(r"%-?(.)", date_format))
    try:
        database.describe(f"SELECT try_strptime('', {form})")
    except duckdb.Error:
        fields = set()
    if not fields:
        raise Failure(f'"date_format" is "{date_format}"; write it with codes such as %d/%m/%Y', "invalid_config")
    has_time, has_day = fields & set("HIMSTXcfgn"), fields - set("HIMSTXfgnp%")
    type = "TIMESTAMPTZ" if fields & set("zZ") else "DATE" if not has_time else "TIMESTAMP" if has_day else "TIME"

    def parsed(cell: str) -> str:
        return f"try_strptime(trim({cell}), {form})"

    def test(cell: str) -> str:
        # `%Y` would take 26 for the year 26, and `%Y%m%d` would take the number 202611 for a date.
        in_full = f"(NOT {_spelled('[0-9]+', cell)} OR strftime({parsed(cell)}, {form}) = trim({cell}))"
        return f"year({parsed(cell)}) >= 1000 AND {in_full}"

    return CellType(type, test, lambda cell: f"{parsed(cell)}::{type}")
