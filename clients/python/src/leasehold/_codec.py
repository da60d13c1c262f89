"""Turns keys and values into bytes, and back."""

from typing import Any

from ._pools import Pool
from ._types import Serializer


class PoolCodec:
    """Encodes text and numbers as the pool's own connections would."""

    def __init__(self, pool: Pool, serializer: Serializer) -> None:
        self._encoder = pool.get_encoder()
        self._serializer = serializer

    def key(self, key: str | bytes) -> bytes:
        if isinstance(key, str):
            return key.encode(self._encoder.encoding, self._encoder.encoding_errors)
        if isinstance(key, bytes):
            return key
        raise TypeError(f"a key must be str or bytes, not {type(key).__name__}")

    def encode(self, value: Any) -> bytes:
        return bytes(self._encoder.encode(self._serializer.dumps(value)))

    def decode(self, data: bytes) -> Any:
        return self._serializer.loads(data)
