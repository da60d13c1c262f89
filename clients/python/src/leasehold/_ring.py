"""Places keys on servers as the C++ library does: ketama, with equal weights."""

import bisect
import hashlib
import struct
from collections.abc import Sequence


class Ring:
    def __init__(self, names: Sequence[str]) -> None:
        # The port 11211 is left out of a name, as in libmemcached.
        points = sorted(
            (point, index)
            for index, name in enumerate(names)
            for digest in range(_digests_per_server(len(names)))
            for point in _hashes(f"{name.replace(':11211', '')}-{digest}".encode())
        )
        self._points = [point for point, _ in points]
        self._owners = [index for _, index in points]

    def index_of(self, key: bytes) -> int:
        return self._owners[bisect.bisect_left(self._points, _hashes(key)[0]) % len(self._points)]


def _hashes(text: bytes) -> tuple[int, ...]:
    return struct.unpack("<4I", hashlib.md5(text, usedforsecurity=False).digest())


def _digests_per_server(count: int) -> int:
    """Nominally 40. The C++ library works it out in single precision, which can give 39."""
    return int(_single(_single(_single(1 / count) * 160) / 4 * count))


def _single(number: float) -> float:
    return float(struct.unpack("f", struct.pack("f", number))[0])
