"""CSV files as a table. Every cell is scanned as text, and gets its type from a guarded cast."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path

import duckdb

from levada.data import database
from levada.data.clustered import ClusterWork, cluster_work
from levada.data.columns import Column, Scan, Select, quote, quote_path
from levada.data.disk import Stamp
from levada.data.faults import machine_failure
from levada.data.formats.csv_file import CsvFile, Dialect
from levada.data.formats.csv_guess import Findings, Guess, findings_sql
from levada.data.formats.csv_layout import find_decimal_mark
from levada.data.formats.csv_types import DOUBTFUL, NOTHING, TEXT, CellType, Notation
from levada.data.formats.options import ReadOptions
from levada.data.source import Source, guarded
from levada.data.table import Table
from levada.data.values import describe
from levada.problems import Failure, suggest

SAMPLE_CELLS = 16_000
SMALL_BYTES = 100_000
"""Files of up to this size are their own sample."""
_NO_WITNESS = -1
_BYTES_PER_PLANNED_ROW = 50
_PLANNED_ANYWAY = 1000


def read_csv(paths: Sequence[Path], options: ReadOptions) -> Table:
    """The rows of all the files, in order, joined by column name."""
    stamps = [Stamp.of(path) for path in paths]
    files = tuple(file for path in paths if (file := CsvFile.open(path, options)).layout.names)
    if not files:
        return Table(lambda _: Select([], "FROM range(0)"))
    notation = _notation(files, options)
    names = list(dict.fromkeys(name for file in files for name in file.layout.names))
    everything = frozenset(range(len(names)))
    size = sum(stamp.size for stamp in stamps)
    source = CsvSource(files, size, notation, _declared(names, options, notation), _witness(files, names), everything)
    if size <= SMALL_BYTES and all(file.dialect.compression == "none" for file in files):
        source = source.settled(everything)
    else:
        source = source.surveyed(everything, f"LIMIT {max(100, SAMPLE_CELLS // len(names))}")
        source = source.settled(source.holding(DOUBTFUL))
    return Table(_dated(source), files=stamps)


def _notation(files: Sequence[CsvFile], options: ReadOptions) -> Notation:
    if options.thousands and (options.thousands == options.decimal or options.thousands in "0123456789-"):
        raise Failure('"thousands" cannot be a digit, a sign or the same as "decimal"', "invalid_config")
    told = options.decimal or {".": ",", ",": "."}.get(options.thousands or "")
    mark = told or find_decimal_mark([file.layout for file in files])
    return Notation(mark, options.date_format, options.thousands, is_mark_told=bool(told))


def _dated(source: "CsvSource") -> "CsvSource":
    """The source, if `date_format` has a column to apply to. One that is empty throughout may be that column."""
    formatted = source.notation.formatted
    if not formatted or source.holding(formatted):
        return source
    source = source.settled(source.holding(NOTHING) & source.unsure)
    if source.holding(formatted) or source.holding(NOTHING):
        return source
    raise Failure(
        f'{source.files[0].path}: "date_format" is "{source.notation.date_format}", which fits no column; '
        "write it as the file's dates are written, or remove it"
    )


def _declared(names: list[str], options: ReadOptions, notation: Notation) -> tuple[Guess, ...]:
    types = dict.fromkeys(names, "text") if options.types == "text" else options.types or {}
    if (name := min(types.keys() - set(names), default=None)) is not None:
        hint = suggest(name, names, "columns")
        raise Failure(f'"types" names the column "{name}", which the file does not have; {hint}', "invalid_config")
    return tuple(
        Guess(name, notation.declared(types[name]), types[name]) if name in types else Guess(name) for name in names
    )


def _witness(files: Sequence[CsvFile], names: list[str]) -> int | None:
    def filled(file: CsvFile, name: str) -> bool:
        at = file.layout.names.index(name) if name in file.layout.names else None
        return at is not None and all("".join(row[at : at + 1]).strip() for row in file.layout.sample)

    return next((at for at, name in enumerate(names) if all(filled(file, name) for file in files)), None)


@dataclass(frozen=True)
class CsvSource(Source):
    files: tuple[CsvFile, ...]
    size: int
    """Of all the files, in bytes."""
    notation: Notation
    guesses: tuple[Guess, ...]
    witness: int | None
    """A column that has had no empty cell. While that holds, no other need be read to tell that no row is blank."""
    unsure: frozenset[int]
    cluster: ClusterWork | None = field(default_factory=cluster_work)

    def select(self, checked: frozenset[int]) -> Select:
        scan = Scan(self._paths, lambda _, part: self._of(self.files[part]).select(checked), parses=True)
        return self._typed(self._scan, checked)._replace(scan=scan)

    def select_for_join(self, checked: frozenset[int]) -> Select:
        """DuckDB takes a file that it has not sniffed for 42 rows. These others count in its plan, and never come."""
        count = self.size // _BYTES_PER_PLANNED_ROW
        cells = ", ".join(["range::VARCHAR"] * len(self.guesses))
        planned = f"SELECT {cells} FROM range({count}) WHERE range = ~range"
        return self._typed(
            f"(FROM {self._scan} UNION ALL {planned})" if count > _PLANNED_ANYWAY else self._scan, checked
        )

    def holding(self, cells: CellType) -> frozenset[int]:
        """The positions of the columns of that type."""
        return frozenset(at for at, each in enumerate(self.guesses) if each.cells is cells)

    @cached_property
    def _paths(self) -> list[Path]:
        return [file.scanned for file in self.files]

    def _of(self, files: Sequence[CsvFile]) -> "CsvSource":
        return replace(self, files=tuple(files))

    def _typed(self, scan: str, checked: frozenset[int]) -> Select:
        values = ", ".join(f"{each.cells.read(f'c{at}')} AS v{at}" for at, each in enumerate(self.guesses))
        rows = f"(SELECT *, {values} FROM {scan})"
        fields = [(Column(each.name, each.cells.type), f"v{at}") for at, each in enumerate(self.guesses)]
        if not self.unsure:
            return Select(fields, f"FROM {rows}")
        typed = frozenset(at for at in self.unsure if self.guesses[at].cells is not TEXT)
        tests = [self.guesses[at].cells.fits(f"c{at}", f"v{at}") for at in sorted(typed & checked)]
        return guarded(fields, rows, " AND ".join([self._witnessed, *tests]), typed - checked)

    def settled(self, positions: frozenset[int]) -> "CsvSource":
        source, pending = self, positions
        while pending:
            before, source = source.guesses, source.surveyed(pending)
            # The cells that fitted the old type have yet to be held against the new one.
            pending = frozenset(
                at
                for at in pending
                if before[at].cells not in (NOTHING, source.guesses[at].cells) and source.guesses[at].cells is not TEXT
            )
        if doubtful := positions & source.holding(DOUBTFUL):
            raise source._doubt(source.guesses[min(doubtful)])
        return replace(source, unsure=self.unsure - positions)

    def surveyed(self, positions: frozenset[int], limit: str = "") -> "CsvSource":
        """With those columns widened to take the cells that do not fit them, all in one pass."""
        places = sorted(positions)
        suspects = self if limit else self._suspects(places)
        try:
            misfits = database.fetch(suspects._misfits_sql(places, limit)) if suspects.files else []
        except duckdb.Error as error:
            return self._tidied(error).surveyed(positions, limit)
        guesses, witness = list(self.guesses), self.witness
        for at, *found in misfits:
            if at == _NO_WITNESS:
                witness = None
                continue
            findings = Findings(*found)
            if guesses[at].is_fixed:
                raise self._misfit(guesses[at], findings.first)
            guesses[at] = guesses[at].widened(self.notation, findings)
            if guesses[at].is_fixed and findings.undated is not None:
                raise self._misfit(guesses[at], findings.undated)
        return replace(self, guesses=tuple(guesses), witness=witness)

    def _suspects(self, positions: list[int]) -> "CsvSource":
        """Without the files in which a cluster finds that every cell fits: they add nothing to a survey."""
        if not self.cluster:
            return self
        from levada.data.spreading import with_rows

        def misfits(part: slice) -> str:
            return self._of(self.files[part])._misfits_sql(positions, "")

        return self._of([file for part in with_rows(self.cluster, self._paths, misfits) for file in self.files[part]])

    def _misfits_sql(self, positions: list[int], limit: str) -> str:
        """For each column with cells that do not fit: its position, and their `Findings`."""
        tests = {at: self.guesses[at].cells.fits(f"c{at}") for at in positions} | {_NO_WITNESS: self._witnessed}
        cells = ", ".join(
            f"CASE WHEN NOT ({test}) THEN {f'c{at}' if at >= 0 else quote('')} END" for at, test in tests.items()
        )
        return f"""
            SELECT place, {findings_sql(self.notation)}
            FROM (
                SELECT unnest({list(tests)}) AS place, unnest(cells) AS cell
                FROM (SELECT [{cells}] AS cells FROM (FROM {self._scan} {limit}))
                WHERE list_count(cells) > 0
            )
            WHERE cell IS NOT NULL GROUP BY place ORDER BY place"""

    @property
    def _witnessed(self) -> str:
        return "true" if self.witness is None else f"c{self.witness} IS NOT NULL"

    @cached_property
    def _scan(self) -> str:
        """The rows as text, less the blank ones."""
        # A row with `""` is not blank. It takes time to tell that from an empty cell, which a witness spares.
        keeps_quoted = self.witness is None
        parts = []
        for dialect, files in groupby(self.files, lambda file: file.dialect):
            form = "nullif(trim(c{}, ' '), '')" if dialect.is_spaced else "c{}"
            places = {name: form.format(at) for at, name in enumerate(dialect.names)}
            cells = ", ".join(
                f"{places.get(each.name, 'NULL::VARCHAR')} AS c{at}" for at, each in enumerate(self.guesses)
            )
            scan = _scan_sql([file.scanned for file in files], dialect, keeps_quoted=keeps_quoted)
            parts.append(f"SELECT {cells} FROM {scan}")
        rows = f"({' UNION ALL '.join(parts)})"
        if not keeps_quoted:
            return rows
        every = [f"c{at}" for at in range(len(self.guesses))]
        cells = ", ".join(f"nullif({cell}, '') AS {cell}" for cell in every)
        return f"(SELECT {cells} FROM (FROM {rows} WHERE coalesce({', '.join(every)}) IS NOT NULL))"

    def _tidied(self, error: duckdb.Error) -> "CsvSource":
        """With a tidy copy in place of each file that DuckDB cannot parse."""
        if failure := machine_failure(error):
            raise failure from None
        files = tuple(file if file.dialect.is_tidy or _parses(file) else file.tidied() for file in self.files)
        if files == self.files:
            reason = str(error).partition("\n")[0]
            raise Failure(f"cannot read {self.files[0].path} as CSV: {reason}") from None
        return replace(self, files=files)

    def _misfit(self, guess: Guess, cell: str) -> Failure:
        if guess.declared:
            advice = 'mend the cell, or change "types", "decimal", "thousands" or "date_format"'
            return Failure(f'{self._locate(guess, cell)}, but "types" says {guess.declared}; {advice}')
        return Failure(
            f'{self._locate(guess, cell)}, which is no date in the "date_format" {self.notation.date_format}; '
            'mend the cell or the format, or make the column text with "types"'
        )

    def _doubt(self, guess: Guess) -> Failure:
        cell = guess.doubt or ""
        mark = "," if "," in cell else "."
        return Failure(
            f'{self._locate(guess, cell)}, which can be read in more than one way; set "decimal" to "{mark}" if it is '
            f'a fraction, "thousands" to "{mark}" if it is a whole number, or make the column text with "types"'
        )

    def _locate(self, guess: Guess, cell: str) -> str:
        places = (
            f"{file.path}, line {line}"
            for file in self.files
            if guess.name in file.layout.names
            for at in [file.layout.names.index(guess.name)]
            for line, row in file.rows()
            if row[at].strip() == cell.strip()
        )
        return f'{next(places, self.files[0].path)}: the column "{guess.name}" has {describe(cell)}'


def _scan_sql(paths: Sequence[Path], dialect: Dialect, *, keeps_quoted: bool = False) -> str:
    columns = ", ".join(f"c{at}: 'VARCHAR'" for at in range(len(dialect.names)))
    # A tidy copy is the last resort, so nothing is left to guess: neither its line break nor where a row starts.
    tidy = r", new_line = '\n', parallel = false" if dialect.is_tidy else ""
    return (
        f"read_csv([{', '.join(map(quote_path, paths))}], columns = {{{columns}}}, auto_detect = false, "
        f"header = {dialect.header}, delim = {quote(dialect.delimiter)}, quote = '\"', escape = '\"', "
        f"strict_mode = true, hive_partitioning = false, compression = '{dialect.compression}', "
        f"allow_quoted_nulls = {not keeps_quoted}, skip = {dialect.skipped}, "
        f"max_line_size = {dialect.row_bytes}, buffer_size = {4 * dialect.row_bytes}{tidy})"
    )


def _parses(file: CsvFile) -> bool:
    try:
        database.fetch(f"SELECT max(strlen(COLUMNS(*))) FROM {_scan_sql([file.scanned], file.dialect)}")
    except duckdb.Error:
        return False
    return True
