"""Reading Parquet files."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

from nextgram.errors import FileError, InputError, import_extra
from nextgram.files.names import compression_of, input_name
from nextgram.files.reading import Decompressed, open_raw
from nextgram.jobs.progress import Progress
from nextgram.text.records import ABSENT, Records, no_such_field, set_problems_aside, text_in

_BLOCK_SIZE = 1 << 21


def read_parquet(
    path: str, field: str | None, with_fields: bool, progress: Progress, extras: Sequence[str] = ()
) -> Iterator[Records]:
    """Only the named columns are read, unless `with_fields`. Without a field, texts are blank.

    A file without rows gives one empty batch, which has its schema.
    """
    arrow = import_extra("pyarrow", "parquet")
    parquet = import_extra("pyarrow.parquet", "parquet")
    name = input_name(path)
    text_types = arrow.string(), arrow.large_string()
    with open_raw(path) as raw:
        # The table of contents is at the end, so a stream is read whole.
        is_stream = compression_of(path) or not raw.seekable()
        try:
            source = io.BytesIO(Decompressed(raw, name).read()) if is_stream else raw
            file = parquet.ParquetFile(source, buffer_size=_BLOCK_SIZE)
            names, about = file.schema_arrow.names, file.metadata
            if field is not None and field not in names:
                raise InputError(f"{name}: {no_such_field(field, names)}")
            size = sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups))
            rows = min(max(_BLOCK_SIZE * about.num_rows // max(size, 1), 1), 1 << 16)
            done = 0
            wanted = None if with_fields else [n for n in names if n == field or n in extras]
            batches = file.iter_batches(rows, columns=wanted)
            if not about.num_rows:
                batches = [arrow.RecordBatch.from_pylist([], file.schema_arrow)]
            for batch in batches:
                texts: list[Any] = [""] * len(batch)
                problems = {}
                if field is not None:
                    column = batch.column(field)
                    texts = column.to_pylist()
                    if column.null_count or column.type not in text_types:
                        others = dict.fromkeys(names)
                        texts = [text_in(others | {field: text}, field) for text in texts]
                        problems = set_problems_aside(texts)
                values = [
                    batch.column(extra).to_pylist() if extra in names else [ABSENT] * len(batch)
                    for extra in extras
                ]
                numbers = range(done + 1, done + 1 + len(texts))
                dicts = batch.to_pylist
                yield Records(
                    name, field or "", numbers, texts, problems, batch, dicts, "row", values
                )
                done += len(texts)
                progress("reading", done, about.num_rows, " rows")
        except FileError:
            raise
        except (arrow.ArrowException, OSError, UnicodeError) as error:
            raise FileError(f"{name} is damaged, or is not a Parquet file: {error}") from error
