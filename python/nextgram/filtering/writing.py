"""Writing the kept records, with their new fields."""

import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, Any

from nextgram import _core
from nextgram.errors import InputError, import_extra
from nextgram.files.names import STANDARD_STREAM, file_errors
from nextgram.files.write_behind import send_to_disk
from nextgram.files.writing import open_output
from nextgram.filtering.reading import Batch
from nextgram.filtering.selection import BUCKET_FIELD

_ROW_GROUP_BYTES = 32 << 20
_SEND_BYTES = 8 << 20


def render(batch: Batch, kept: Sequence[int], fields: dict[str, list[Any]]) -> Any:
    """Bytes, or a record batch for Parquet. `fields` has values for all records, kept or not."""
    if batch.format == "text":
        return _core.join_lines(batch.raw, kept, [])
    if batch.format == "jsonl":
        members = [(f", {json.dumps(name)}: ".encode(), column) for name, column in fields.items()]
        return _core.join_lines(batch.raw, kept, members)
    arrow = import_extra("pyarrow", "parquet")
    columns, schema = batch.raw.columns, batch.raw.schema
    for name, values in fields.items():
        column = arrow.array(values, arrow.string() if name == BUCKET_FIELD else arrow.float64())
        if (at := schema.get_field_index(name)) >= 0:
            columns[at], schema = column, schema.set(at, arrow.field(name, column.type))
        else:
            columns, schema = [*columns, column], schema.append(arrow.field(name, column.type))
    rows = arrow.RecordBatch.from_arrays(columns, schema=schema)
    return rows if len(kept) == len(rows) else rows.take(arrow.array(kept, arrow.int64()))


class Output:
    """Takes what `render` gives."""

    def __init__(self, file: IO[bytes], path: str) -> None:
        self._file = file
        self._path = path
        self._unsent_bytes = 0
        self._parquet: Any = None
        self._waiting: list[Any] = []
        self._waiting_bytes = 0

    def write(self, rendered: Any, source: str) -> None:
        with file_errors("write", self._path):
            if isinstance(rendered, bytes):
                self._unsent_bytes += self._file.write(rendered)
                if self._path == STANDARD_STREAM:
                    self._file.flush()
                elif self._unsent_bytes >= _SEND_BYTES:
                    # The disk works while we score, and the model keeps its place in the cache.
                    send_to_disk(self._file)
                    self._unsent_bytes = 0
            else:
                self._write_rows(rendered, source)

    def _write_rows(self, rows: Any, source: str) -> None:
        if self._parquet is None:
            parquet = import_extra("pyarrow.parquet", "parquet")
            self._parquet = parquet.ParquetWriter(self._file, rows.schema, compression="zstd")
        if not rows.schema.equals(self._parquet.schema):
            raise InputError(
                f"{source} has other columns than the first input, so they cannot share one "
                "output; name a folder as the output"
            )
        self._waiting.append(rows)
        self._waiting_bytes += rows.nbytes
        if self._waiting_bytes >= _ROW_GROUP_BYTES:
            self._end_row_group()

    def _end_row_group(self) -> None:
        table = import_extra("pyarrow", "parquet").Table.from_batches(self._waiting)
        self._waiting, self._waiting_bytes = [], 0
        if len(table):
            self._parquet.write_table(table)

    def finish(self) -> None:
        """Write all that is held back, so that a full disk shows before any output appears."""
        with file_errors("write", self._path):
            if self._waiting:
                self._end_row_group()
            if self._parquet is not None:
                self._parquet.close()
            self._file.flush()

    def abandon(self) -> None:
        with suppress(Exception):
            if self._parquet is not None:
                self._parquet.close()


@contextmanager
def open_outputs(paths: dict[str, str]) -> Iterator[dict[str, Output]]:
    """They appear at the end, the last first."""
    with ExitStack() as stack:
        outputs = {}
        for key, path in paths.items():
            # A compressor's own threads would make the bytes depend on their number.
            outputs[key] = Output(stack.enter_context(open_output(path, threads=0)), path)
            stack.callback(outputs[key].abandon)
        yield outputs
        for output in outputs.values():
            output.finish()
