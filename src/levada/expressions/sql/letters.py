"""Python's letter case and white space in SQL. DuckDB's own differ for a few characters, which take a slower way."""

from collections.abc import Callable
from functools import cache

from levada.data.columns import quote
from levada.expressions.sql.operands import VARCHAR, Builder, Operand

_WHITE_SPACE = "\t\n\v\f\r\x1c\x1d\x1e\x1f \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)
_MAY_EXPAND = (*range(0xDF, 0x588), *range(0x1E96, 0x2000), *range(0xFB00, 0xFB18))
_RECENT = (0x19B, 0x264, 0x1C89, 0x1C8A, *range(0xA7CB, 0xA7DD), *range(0x10D50, 0x10D86), *range(0x16EA0, 0x16ED4))
"""These got their case after Unicode 14, so DuckDB may know it and Python not."""
_CASED = (
    r"\p{Lu}\p{Ll}\p{Lt}\xAA\xBA\x{2160}-\x{217F}\x{24B6}-\x{24E9}"
    r"\x{1F130}-\x{1F149}\x{1F150}-\x{1F169}\x{1F170}-\x{1F189}"
)
_IGNORED = (
    r"\p{Mn}\p{Me}\p{Cf}\p{Lm}\p{Sk}'.:\xB7\x{387}\x{55F}\x{5F4}"
    r"\x{2018}\x{2019}\x{2024}\x{2027}\x{FE13}\x{FE52}\x{FE55}\x{FF07}\x{FF0E}\x{FF1A}"
)
_SIGMA = "\N{GREEK CAPITAL LETTER SIGMA}"
_FINAL_SIGMA = f"([{_CASED}][{_IGNORED}]*){_SIGMA}([{_IGNORED}]*(?:$|[^{_CASED}{_IGNORED}]))"


@cache
def _exceptions(change: Callable[[str], str]) -> tuple[str, str]:
    """The characters to look out for, and what each becomes, with commas between."""
    letters = [chr(code) for code in _MAY_EXPAND if len(change(chr(code))) > 1] + [_SIGMA, *map(chr, _RECENT)]
    return "".join(letters), ",".join(map(change, letters))


def _recased(sql: Builder, change: Callable[[str], str], text: Operand, prepared: str) -> Operand:
    letters, results = _exceptions(change)
    name, letter = change.__name__, sql.variable()
    each = f"coalesce(string_split('{results}', ',')[instr('{letters}', {letter})], {name}({letter}))"
    slow = f"array_to_string(list_transform(string_split({prepared}, ''), lambda {letter}: {each}), '')"
    usual = f"WHEN strlen({text}) = length({text}) THEN {name}({text})"
    return Operand(
        f"(CASE {usual} WHEN regexp_matches({text}, '[{letters}]') THEN {slow} ELSE {name}({text}) END)", VARCHAR
    )


def upper(sql: Builder, text: Operand) -> Operand:
    return _recased(sql, str.upper, text.expect(VARCHAR), text.sql)


def lower(sql: Builder, text: Operand) -> Operand:
    prepared = f"regexp_replace({text}, {quote(_FINAL_SIGMA)}, '\\1\N{GREEK SMALL LETTER FINAL SIGMA}\\2', 'g')"
    return _recased(sql, str.lower, text.expect(VARCHAR), prepared)


def trimmed(name: str, text: Operand, characters: str | None = None) -> Operand:
    """`name` is trim, ltrim or rtrim. Given characters they are slow, so text with printable ends goes round them."""
    if characters is not None:
        return Operand(f"{name}({text.expect(VARCHAR)}, {quote(characters)})", VARCHAR)
    # Without characters they take only spaces, but quickly, and that seldom leaves any other work.
    rest = Operand(f"{name}({text.expect(VARCHAR)})", VARCHAR)
    ends = {"trim": (rest, f"{rest}[-1]"), "ltrim": (rest,), "rtrim": (f"{rest}[-1]",)}[name]
    clean = " AND ".join(f"unicode({end}) BETWEEN 33 AND 126" for end in ends)
    return Operand(f"(CASE WHEN {clean} THEN {rest} ELSE {trimmed(name, text, _WHITE_SPACE)} END)", VARCHAR)
