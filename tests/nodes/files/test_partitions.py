from datetime import date
from decimal import Decimal
from urllib.parse import unquote

import pytest

from levada.data.table import Table

ROWS = [
    {"id": 1, "country": "PT", "year": 2026},
    {"id": 2, "country": None, "year": 2026},
    {"id": 3, "country": "PT", "year": 2027},
    {"id": 4, "country": "PT", "year": 2026},
]


def names(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("[!.]*") if path.is_file())


@pytest.fixture(params=[list, Table.from_records], ids=["list", "table"])
def split(request, write, tmp_path):
    def split(rows, by="country", file_format="jsonl", **config):
        return write(tmp_path / "out", request.param(rows), partition_by=by, file_format=file_format, **config)

    return split


@pytest.mark.parametrize("extension", ["csv", "jsonl", "parquet", "arrow", "csv.gz", "parquet.zst"])
def test_partitions_read_back_with_all_their_columns_and_in_order(extension, write, read, tmp_path):
    folder = tmp_path / f"out.{extension}"
    assert write(folder, ROWS, partition_by="country, year").outputs["out"]["rows"] == 4
    places = ["country=PT/year=2026", "country=PT/year=2027", "country=__HIVE_DEFAULT_PARTITION__/year=2026"]
    assert names(folder) == [f"{place}/part-0.{extension}" for place in places]
    assert read(folder / "**/*").outputs["out"] == [ROWS[at] for at in (0, 3, 2, 1)]


def test_every_value_has_a_folder_of_its_own_whatever_the_case(split, tmp_path):
    values = ["../../up", "/", "..", "", "a=b c%", "é", "É", "pt", "PT", "Pt", "__HIVE_DEFAULT_PARTITION__", "\0\n"]
    assert split([{"country": value} for value in values]).error is None
    folders = [name.removesuffix("/part-0.jsonl").removeprefix("country=") for name in names(tmp_path / "out")]
    assert sorted(map(unquote, folders)) == sorted(values)
    assert len({folder.lower() for folder in folders} - {"__hive_default_partition__"}) == len(values)


def test_large_and_small_partitions_keep_their_rows_in_order(write, read, tmp_path):
    rows = [{"n": n, "k": 1 if n % 2 else n % 6} for n in range(80_000)]
    write(tmp_path / "out.parquet", rows, partition_by="k")
    assert list(read(tmp_path / "out.parquet/*/*").outputs["out"]) == sorted(rows, key=lambda row: row["k"])


@pytest.mark.parametrize("others", [[], ["README.md", "country=PT/notes.txt"]])
def test_stale_partitions_go_and_the_files_of_others_stay(others, split, make, tmp_path):
    split(ROWS)
    make({f"out/{name}": "mine" for name in others})
    split([{"country": "ES"}])
    assert names(tmp_path / "out") == sorted(["country=ES/part-0.jsonl", *others])
    assert split([]).error is None
    assert names(tmp_path / "out") == others
    assert not (tmp_path / "out/country=ES").exists()


def test_another_programs_partitions_are_not_replaced(split, make, tmp_path):
    make({"out/country=FR/data.jsonl": "{}"})
    assert "which Levada did not write" in split(ROWS).error
    assert names(tmp_path / "out") == ["country=FR/data.jsonl"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"contry": "PT"}], 'no column "country"'),
        ([{"country": ["PT"]}], "cannot name a folder"),
        ([{"country": "ES"}, {"country": "x" * 300}], "too long to name a folder"),
    ],
)
def test_a_failed_write_leaves_the_old_partitions(rows, message, split, tmp_path):
    split(ROWS[:1])
    assert message in split(rows).error
    assert names(tmp_path) == ["out/country=PT/part-0.jsonl"]


def test_a_flow_may_replace_the_partitions_that_it_reads(write, run_flow, tmp_path):
    write(tmp_path / "out.parquet", ROWS, partition_by="country")
    run = run_flow("""
    steps:
      old: {type: file_reader, config: {path: "out.parquet/*/*"}}
      save: {type: file_writer, from: old, config: {path: out.parquet, partition_by: year}}
      after: {type: limit, from: old, after: save, config: {count: 9}}
    output: "{{ sorted([row.id for row in after]) }}"
    """)
    assert (run.error, run.output) == (None, [1, 2, 3, 4])
    assert names(tmp_path / "out.parquet") == ["year=2026/part-0.parquet", "year=2027/part-0.parquet"]


@pytest.mark.parametrize("extension", ["csv", "json", "jsonl", "xml", "yaml"])
def test_a_small_partition_has_the_bytes_of_a_file_of_its_rows(extension, write, tmp_path):
    rows = [
        {"k": "a", "n": 20.0, "price": Decimal("0.50"), "day": date(2027, 1, 4), "note": '=1, "so"', "none": None},
        {"k": "a", "n": 2.75, "price": None, "day": None, "note": "", "none": None},
    ]
    write(tmp_path / f"whole.{extension}", Table.from_records(rows))
    write(tmp_path / "out", Table.from_records([*rows, {"k": "b"}]), partition_by="k", file_format=extension)
    assert (tmp_path / f"out/k=a/part-0.{extension}").read_bytes() == (tmp_path / f"whole.{extension}").read_bytes()
