"""Something that the user should know about a result."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    """`code` is for programs and stays the same; `message` is for people."""

    code: str
    message: str

    def __str__(self) -> str:
        return self.message
