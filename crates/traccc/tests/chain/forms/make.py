"""Writes the files that ../forms.rs reads. It needs pyarrow, and the programs zstd and lz4."""

import bz2
import datetime
import subprocess
import tarfile
import zipfile
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

TEXT: bytes = b"id,x\n301,0.5\n"


def through(*command: str) -> bytes:
    return subprocess.run(command, input=TEXT, capture_output=True, check=True).stdout


def decimals(values: list[str], kind: pa.DataType) -> pa.Array:
    return pa.array([Decimal(value) for value in values], kind)


Path("table.csv.bz2").write_bytes(bz2.compress(TEXT[:7]) + bz2.compress(TEXT[7:]))
Path("table.csv.lz4").write_bytes(through("lz4"))
SKIPPABLE: bytes = b"\x50\x2a\x4d\x18\x04\0\0\0note"
Path("skippable.csv.zst").write_bytes(SKIPPABLE + through("zstd") + SKIPPABLE)
for name, second in [("table.zip", "__MACOSX/._table.csv"), ("two.zip", "other.csv")]:
    with zipfile.ZipFile(name, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("table.csv", TEXT)
        archive.writestr(second, "other")
with tarfile.open("table.tar.gz", "w:gz") as tar:
    tar.addfile(tarfile.TarInfo("table.csv"))

for codec in ["lz4", "brotli"]:
    table = pa.table({"id": [301], "x": [0.5]})
    pq.write_table(table, f"{codec}.parquet", compression=codec, store_schema=False)

NUMBERS: list[str] = ["1.5", "-0.125"]
types = pa.table(
    {
        "id": decimals(["17293822569102704641", "0"], pa.decimal128(38, 10)),
        "decimal32": decimals(NUMBERS, pa.decimal128(9, 3)),
        "decimal64": decimals(NUMBERS, pa.decimal128(18, 12)),
        "decimal128": decimals(NUMBERS, pa.decimal128(38, 30)),
        "decimal256": decimals(NUMBERS, pa.decimal256(76, 60)),
        "float16": pa.array([1.5, -0.125]).cast(pa.float16()),
        "flag": [True, False],
        "date": [datetime.date(2024, 1, 1)] * 2,
        "nanoseconds": pa.array([5, 6], pa.timestamp("ns")),
        "long_text": ["1" + "0" * 70 + "e-70"] * 2,
    }
)
pq.write_table(types, "types.parquet", store_decimal_as_integer=True, store_schema=False, write_statistics=False)
