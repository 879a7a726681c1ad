"""Writes the Parquet files of `parquet.rs`. Run it in this folder, with pyarrow installed."""

import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 5000

table = pa.table(
    {
        "ID": pa.array([i % 7 for i in range(ROWS)], pa.int32()),
        "x": pa.array([i % 10 / 10 for i in range(ROWS)], pa.float32()),
        "text": [f" {i % 3}.5" for i in range(ROWS)],
        "gap": [None if i == 4600 else 1.0 for i in range(ROWS)],
        "empty": pa.nulls(ROWS, pa.float64()),
    }
)
for version in (1, 2):
    pq.write_table(
        table,
        f"zstd-pages-v{version}.parquet",
        compression="zstd",
        data_page_version=f"{version}.0",
        use_dictionary=["ID", "text"],
        row_group_size=4500,
        store_schema=False,
        write_page_checksum=True,
    )
