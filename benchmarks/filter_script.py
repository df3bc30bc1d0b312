"""The script that `nextgram filter` replaces: `json` and `kenlm`, in two processes.

Usage: python filter_script.py MODEL INPUT OUTPUT MAX_PERPLEXITY [SENTENCEPIECE_MODEL]

INPUT is a file or a folder. With a SentencePiece model, texts are first normalised as in CCNet.
"""

import json
import os
import re
import sys
import unicodedata
from multiprocessing import get_context

from xopen import xopen

import kenlm

MODEL, INPUT, OUTPUT, LIMIT, *PIECES = sys.argv[1:]
BATCH_BYTES = 1 << 20
BATCH_ROWS = 1000

model = kenlm.Model(MODEL)
limit = float(LIMIT)
if PIECES:
    import sentencepiece

    sys.path.insert(0, os.path.join(os.path.dirname(__file__), os.pardir, "tests"))
    from reference.ccnet import PLAIN, SIGNS

    pieces = sentencepiece.SentencePieceProcessor(model_file=PIECES[0])
    plain = dict(zip(SIGNS, PLAIN, strict=True))


def as_pieces(text):
    """With a loop over the characters for accents and another for punctuation, as CCNet has."""
    text = unicodedata.normalize("NFD", text.strip().lower())
    text = re.sub(r"\d", "0", "".join([c for c in text if unicodedata.category(c) != "Mn"]))
    text = re.sub(r"[\0-\x1f\x7f-\x9f]", "", "".join([plain.get(c, c) for c in text]))
    return " ".join(pieces.encode_as_pieces(text))


def perplexity(text):
    text = as_pieces(text) if PIECES else text
    value = 10 ** (-model.score(text) / (len(text.split()) + 1))
    return round(value, 1) if PIECES else value


def filter_text(lines):
    return "".join(line for line in lines if perplexity(line) <= limit)


def filter_json(lines):
    kept = []
    for line in lines:
        record = json.loads(line)
        record["perplexity"] = perplexity(record["text"])
        if record["perplexity"] <= limit:
            kept.append(json.dumps(record) + "\n")
    return "".join(kept)


def filter_rows(rows):
    scores = [perplexity(text) for text in rows["text"].to_pylist()]
    return rows.append_column("perplexity", scores).filter([score <= limit for score in scores])


def filter_file(source, target, each=map):
    if source.endswith(".parquet"):
        import pyarrow as pa
        import pyarrow.parquet as pq

        file = pq.ParquetFile(source)
        schema = file.schema_arrow.append(pa.field("perplexity", pa.float64()))
        with pq.ParquetWriter(target, schema, compression="zstd") as writer:
            for rows in each(filter_rows, file.iter_batches(BATCH_ROWS)):
                writer.write_batch(rows)
        return
    with xopen(source, threads=0) as file, xopen(target, "w", threads=0) as out:
        batches = iter(lambda: file.readlines(BATCH_BYTES), [])
        out.writelines(each(filter_text if source.endswith(".txt") else filter_json, batches))


with get_context("fork").Pool(2) as pool:
    if os.path.isdir(INPUT):
        os.makedirs(OUTPUT, exist_ok=True)
        names = os.listdir(INPUT)
        pool.starmap(filter_file, [(f"{INPUT}/{name}", f"{OUTPUT}/{name}") for name in names])
    else:
        filter_file(INPUT, OUTPUT, pool.imap)
