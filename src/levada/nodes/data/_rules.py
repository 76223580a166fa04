"""The rules of data_normalizer. Each is an expression over `record.value` and the rule's own settings."""

import re
from collections.abc import Callable
from datetime import date
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta
from msgspec.structs import asdict

from levada.data.columns import Term
from levada.data.values import date_format_slip
from levada.expressions import Expression, Names
from levada.node import Failure, Settings

_AS_IT_IS = "record.value"


class Rule(Settings, tag_field="action"):
    field: str
    """The field to change."""

    source: ClassVar[str]
    needs: ClassVar[str] = 'it needs text, which a "to_text" rule before it would make'
    """Why a value may be refused."""

    @property
    def action(self) -> str:
        return str(self.__struct_config__.tag)

    def sources(self) -> tuple[str, str]:
        """The expression for text, and that for any other value."""
        return self.source, self.source

    def names(self) -> dict[str, Any]:
        return asdict(self)

    def bind(self) -> Callable[[Any], Any]:
        on_text, on_other = (Expression(source).bind(Names(self.names()), "record") for source in self.sources())
        return lambda value: (on_text if isinstance(value, str) else on_other)({"value": value})

    def term(self, value: Term, fail: Callable[[str], str]) -> Term:
        source = self.sources()[value.type != "VARCHAR"]
        return Expression(source).to_sql(Names(self.names()), lambda _: value, fail)

    def try_on(self, sample: Any) -> None:
        """Refuse settings that fail whatever the value."""
        try:
            self.bind()(sample)
        except Failure as failure:
            raise ValueError(f"cannot be used: {failure.message.partition('`: ')[2]}") from None


class Lowercase(Rule, tag="lowercase"):
    """Small letters."""

    source = "lower(record.value)"


class Uppercase(Rule, tag="uppercase"):
    """Capital letters."""

    source = "upper(record.value)"


class TitleCase(Rule, tag="title_case"):
    """A capital after all that is no letter, and small letters elsewhere."""

    source = "title(record.value)"


class Trim(Rule, tag="trim"):
    """No white space at either end."""

    characters: str | None = None
    """What to take off in place of white space."""

    source = "strip(record.value, characters)"


class CollapseSpaces(Rule, tag="collapse_spaces"):
    """One space for each run of white space, and none at the ends."""

    source = r'strip(regex_replace(record.value, r"[\s\v\x85\pZ]+", " "))'


class Replace(Rule, tag="replace"):
    """Other text for every occurrence of some."""

    old: Annotated[str, Meta(min_length=1)]
    """The text to find."""
    new: str = ""
    """What takes its place."""

    source = "replace(record.value, old, new)"


class RegexReplace(Rule, tag="regex_replace"):
    """Other text for every match of a pattern."""

    pattern: str
    """An RE2 regular expression."""
    replacement: str = ""
    r"""What takes a match's place. `\1` is its first group."""

    source = "regex_replace(record.value, pattern, replacement)"

    def __post_init__(self) -> None:
        self.try_on("")


class PadZeros(Rule, tag="pad_zeros"):
    """Text with zeros in front, as a postcode had before it was taken for a number."""

    width: Annotated[int, Meta(ge=1, le=1000)]
    """The least length."""

    source = "zfill(str(record.value), width)"


class FillNull(Rule, tag="fill_null"):
    """A value for null. The field need not exist."""

    value: Any
    """What takes the place of null. In a field of dates or times, text must be one, in ISO 8601."""

    source = "default(record.value, value)"


class NullIf(Rule, tag="null_if"):
    """Null for values that stand for none."""

    values: Annotated[list[Any], Meta(min_length=1)]
    """The values, such as `["", N/A, -1]`."""

    source = "null if record.value in values else record.value"


class Round(Rule, tag="round"):
    """A number with fewer places. Ties go to the even digit."""

    digits: Annotated[int, Meta(ge=-38, le=38)] = 0
    """The places after the point."""

    source = "round(record.value, digits)"
    needs = 'it needs a number, which a "to_number" rule before it would make'


class ToText(Rule, tag="to_text"):
    """The value as it reads within text."""

    source = "str(record.value)"


class Unblank(Rule):
    """Comes before each conversion: text is trimmed, and null if that leaves nothing."""

    def sources(self) -> tuple[str, str]:
        return "strip(record.value) or null", _AS_IT_IS


class Conversion(Rule):
    """A rule whose expression fails, or gives null, for a value that it cannot read."""


class ToBoolean(Conversion, tag="to_boolean"):
    """A boolean from `true/yes/on/1` or `false/no/off/0`, in any case."""

    source = "as_boolean(record.value)"
    needs = "it needs one of true, yes, on, 1, false, no, off and 0"


class ToNumber(Conversion, tag="to_number"):
    """A number with all of the text's digits.

    A number stays as it is. So read a CSV column with `types: text` if its `1.234` means over a thousand.
    """

    decimal: Literal[".", ","] = "."
    """The mark before the fraction."""
    thousands: Annotated[str, Meta(pattern=r"^[^0-9eE+-]$", max_length=1)] | None = None
    """The mark between groups of digits. A space stands for no-break spaces too."""

    needs = 'it needs a number, written as "decimal" and "thousands" say'

    def __post_init__(self) -> None:
        if self.thousands == self.decimal:
            raise ValueError(f'has "{self.decimal}" as both marks; set "decimal" to the other one')

    def names(self) -> dict[str, Any]:
        marks = " \xa0\u202f" if self.thousands == " " else self.thousands or ""
        mark, point = "[" + "".join(f"\\x{{{ord(each):X}}}" for each in marks) + "]", re.escape(self.decimal)
        # Groups of two are India's. Groups are checked, or "1,5" would pass for fifteen.
        whole = rf"(\d+|[1-9]\d{{0,2}}({mark}\d{{2,3}})*{mark}\d{{3}})" if marks else r"\d+"
        return {"pattern": rf"[-+]?({whole}({point}\d*)?|{point}\d+)([eE][-+]?\d{{1,3}})?", "mark": mark}

    def _plain(self) -> str:
        """The text as a number is plainly written, or null if it is none."""
        text = 'regex_replace(record.value, mark, "")' if self.thousands else _AS_IT_IS
        text = f'replace({text}, ",", ".")' if self.decimal == "," else text
        return f"{text} if regex_match(record.value, pattern) else null"

    def sources(self) -> tuple[str, str]:
        is_plain = self.decimal == "." and not self.thousands
        return f"number({_AS_IT_IS if is_plain else self._plain()})", "number(record.value)"

    def term(self, value: Term, fail: Callable[[str], str]) -> Term:
        """Text stays text here, as only all its values can tell which type holds them."""
        if value.type != "VARCHAR":
            return super().term(value, fail)
        return Expression(self._plain()).to_sql(Names(self.names()), lambda _: value, fail)


def _check_format(format: str | None) -> None:
    if format and "%" not in format:
        raise ValueError(f'needs a "format" in strptime codes, such as "%d/%m/%Y", not "{format}"')
    if slip := date_format_slip(format or ""):
        raise ValueError(f'cannot use its "format": {slip}')


class ToDate(Conversion, tag="to_date"):
    """A date from text, or a time's date in UTC."""

    format: str | None = None
    """How the text is written, in `strptime` codes: `%d/%m/%Y`. By default ISO 8601."""

    needs = 'it needs a date, in ISO 8601 or as "format" says'

    def __post_init__(self) -> None:
        _check_format(self.format)

    def sources(self) -> tuple[str, str]:
        return "parse_date(record.value, format)" if self.format else "date(record.value)", "date(record.value)"


class ToDatetime(Conversion, tag="to_datetime"):
    """A time from text, or a date's midnight."""

    format: str | None = None
    """How the text is written, in `strptime` codes: `%d/%m/%Y %H:%M`. By default ISO 8601."""
    zone: str | None = None
    """The zone of a time that names none, and of the result. By default UTC."""

    needs = 'it needs a time, in ISO 8601 or as "format" says'

    def __post_init__(self) -> None:
        _check_format(self.format)
        if self.zone:
            self.try_on(date(2000, 1, 2))

    def sources(self) -> tuple[str, str]:
        plain = "datetime(record.value, zone=zone)"
        return "parse_time(record.value, format, zone)" if self.format else plain, plain


AnyRule = (
    Lowercase
    | Uppercase
    | TitleCase
    | Trim
    | CollapseSpaces
    | Replace
    | RegexReplace
    | PadZeros
    | FillNull
    | NullIf
    | Round
    | ToText
    | ToBoolean
    | ToNumber
    | ToDate
    | ToDatetime
)
