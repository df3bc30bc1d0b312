"""Safetensors files with a description: models and checkpoints."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from nextgram.errors import FormatError

Tensors = dict[str, NDArray[Any]]

VERSION = 1
_DESCRIPTION = "nextgram.description"
_CHECKSUM = "nextgram.checksum"


def as_tensor(data: bytes) -> NDArray[np.uint8]:
    return np.frombuffer(data, np.uint8)


def pack(kind: str, description: Mapping[str, Any], tensors: Tensors) -> bytes:
    """A file's content. The description is JSON, and a tensor itself, so the checksum covers it."""
    text = json.dumps({"kind": kind, "version": VERSION, **description}, default=np.generic.item)
    tensors = {**tensors, _DESCRIPTION: as_tensor(text.encode())}
    return safetensors.numpy.save(
        {**tensors, _CHECKSUM: np.array([checksum_of(tensors)], np.uint32)}
    )


@contextmanager
def unpacked(kind: str, content: bytes) -> Iterator[tuple[dict[str, Any], Tensors]]:
    """The description and the tensors. A failure to find what belongs there is a FormatError."""
    try:
        tensors = safetensors.numpy.load(content)
    except (SafetensorError, KeyError, TypeError) as error:
        raise FormatError(f"it is truncated or damaged, or not a {kind}: {error}") from error
    if _DESCRIPTION not in tensors and _CHECKSUM not in tensors:
        raise FormatError(
            "nextgram did not write these weights; for a Hugging Face model, give its whole folder"
        )
    try:
        if tensors.pop(_CHECKSUM).tolist() != [checksum_of(tensors)]:
            raise FormatError("it is damaged: its checksum does not match")
        description = json.loads(tensors.pop(_DESCRIPTION).tobytes())
        if description["version"] != VERSION:
            raise FormatError(f"it has format version {description['version']}; upgrade nextgram")
        if description["kind"] != kind:
            raise FormatError(f"it is a {description['kind']}, not a {kind}")
        yield description, tensors
    except FormatError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise FormatError(f"it is damaged: {error!r}") from error


def checksum_of(tensors: Tensors) -> int:
    checksum = 0
    for name, tensor in sorted(tensors.items()):
        checksum = zlib.crc32(f"{name} {tensor.dtype} {tensor.shape}".encode(), checksum)
        checksum = zlib.crc32(tensor.data, checksum)
    return checksum
