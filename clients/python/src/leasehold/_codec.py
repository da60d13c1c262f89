"""Turns keys and values into bytes, and back."""

from typing import Any

from ._types import Serializer


class Codec:
    """Encodes text and numbers with redis-py's encoder, as a plain client would."""

    def __init__(self, encoder: Any, serializer: Serializer) -> None:
        self._encoder = encoder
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
