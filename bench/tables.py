"""What the suites that turn one table into another share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench import corpus


def enlarged(texts: Callable[[], Path], copies: int) -> Any:
    """An array of several copies of a corpus, each with its own ending so that all texts stay distinct."""
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq

    text = pq.read_table(texts())["text"].combine_chunks()
    return pa.concat_arrays([pc.binary_join_element_wise(text, str(copy), " ") for copy in range(copies)])


def copy_with_duckdb(query: str, source: Path, output: Path) -> None:
    """Writes a query's rows. It reads the input as the view `source`."""
    import duckdb

    connection = duckdb.connect()
    connection.read_parquet(str(source)).create_view("source")
    connection.sql(query).write_parquet(str(output), compression="snappy")


def table_difference(ours: Path, theirs: Path) -> str | None:
    """Compares values in order. A peer may choose other layouts, such as large strings."""
    import pyarrow.parquet as pq

    left, right = pq.read_table(ours), pq.read_table(theirs)
    if left.column_names != right.column_names or len(left) != len(right):
        return f"{len(right)} rows of {right.column_names}, against {len(left)} of {left.column_names}"
    differing = [name for name in left.column_names if not left[name].equals(right[name].cast(left[name].type))]
    return f"differs in {', '.join(differing)}" if differing else None


LENGTHS = {"short": corpus.sentences, "long": corpus.documents}
