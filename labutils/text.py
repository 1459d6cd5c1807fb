"""Turning the bytes of a user's file into text."""

import charset_normalizer


def decode(raw: bytes) -> str:
    return str(charset_normalizer.from_bytes(raw).best() or "")
