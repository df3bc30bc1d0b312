"""The checksums of a saved file."""

import struct

import xxhash

BLOCK = 2 << 20


def with_checksums_mended(file):
    """The file as docs/file-format.md says to seal it."""
    body_size, section_count = struct.unpack_from("<QQ", file, len(file) - 32)
    body = file[:body_size]
    sums = [xxhash.xxh64_intdigest(body[at : at + BLOCK]) for at in range(0, body_size, BLOCK)]
    directory = file[body_size : body_size + 32 * section_count]
    directory += struct.pack(f"<{len(sums) + 2}Q", *sums, body_size, section_count)
    return body + directory + struct.pack("<Q", xxhash.xxh64_intdigest(directory)) + file[:8]
