"""Text from a user's file, made safe to print."""

# A terminal obeys control characters, so a cell that holds one could rewrite the screen.
_ESCAPES = {
    code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0)) if chr(code) != "\n"
}


def printable(text: str) -> str:
    r"""`text` with each control character but the line end spelled out.

    >>> print(printable("red\x1b[31m"))
    red\x1b[31m
    """
    return text.translate(_ESCAPES)
