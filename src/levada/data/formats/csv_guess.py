"""The type of a CSV column, from the cells that have not fitted it so far."""

from typing import NamedTuple

from levada.data.formats.csv_types import DOUBTFUL, NOTHING, TEXT, CellType, Notation


class Findings(NamedTuple):
    """What some cells of a column have in common."""

    first: str
    candidates: int
    """A bit for each of the notation's candidates that all of them fit."""
    whole: int
    """The most digits before the decimal mark."""
    scale: int
    """And after it."""
    least_scale: int
    is_grouped: bool
    """One proves that the separators among their digits part thousands."""
    doubt: str | None
    """The first that can be read as two numbers."""
    are_dates: bool
    """At least half are in the shape of `date_format`."""
    undated: str | None
    """The first that `date_format` cannot read."""


def findings_sql(notation: Notation) -> str:
    """The aggregates of `cell` that make up `Findings`."""
    bits = " + ".join(
        f"CASE WHEN {each.fits('cell')} THEN {1 << bit} ELSE 0 END" for bit, each in enumerate(notation.candidates)
    )
    whole, scale = notation.digits("cell")
    return f"""
        first(cell), bit_and({bits}), max({whole}), max({scale}), min({scale}),
        bool_or({notation.proves_grouping("cell")}), first(cell) FILTER ({notation.raises_doubt("cell")}),
        2 * count(*) FILTER ({notation.resembles_date("cell")}) >= count(*),
        first(cell) FILTER (NOT {(notation.formatted or NOTHING).fits("cell")})"""


class Guess(NamedTuple):
    """What the cells seen so far say of a column. The fields that `Findings` has too are those of all these cells."""

    name: str
    cells: CellType = NOTHING
    declared: str | None = None
    is_dated: bool = False
    """It is taken to be a column that `date_format` is for."""
    candidates: int = -1
    whole: int = 0
    scale: int = 0
    is_grouped: bool = False
    doubt: str | None = None

    @property
    def is_fixed(self) -> bool:
        """A setting gave its type, so a cell that does not fit is an error."""
        return self.is_dated or self.declared is not None

    def widened(self, notation: Notation, found: Findings) -> "Guess":
        if notation.formatted and found.are_dates and self.cells is NOTHING:
            return self._replace(cells=notation.formatted, is_dated=True)
        wider = self._replace(
            candidates=self.candidates & found.candidates,
            whole=max(self.whole, found.whole),
            scale=max(self.scale, found.scale),
            is_grouped=self.is_grouped or found.is_grouped,
            doubt=self.doubt or found.doubt,
        )
        cells = wider._narrowest(notation)
        if cells is notation.double and found.scale == found.least_scale and self.cells is NOTHING:
            cells = notation.fixed(found.scale)
        return wider._replace(cells=cells)

    def _narrowest(self, notation: Notation) -> CellType:
        cells = next((each for bit, each in enumerate(notation.candidates) if self.candidates >> bit & 1), TEXT)
        if cells is notation.long_fraction:
            return notation.decimal(self.whole, self.scale)
        if cells is notation.long_grouped and self.is_grouped:
            return notation.grouped(self.whole, self.scale)
        if cells is notation.long_grouped or cells is notation.foreign:
            return DOUBTFUL if self.doubt else TEXT
        return cells
