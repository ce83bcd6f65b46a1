"""Bytes to text, and untrusted text to text that is safe to show."""

import re

# C0 and C1 controls, direction changers, and the surrogates that stand for undecodable bytes.
_ACTIVE = "\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff"


def decode(data: bytes) -> tuple[str, str]:
    """The text and its encoding, by the WHATWG rule that agents use: UTF-8 unless a BOM says."""
    import webencodings

    text, encoding = webencodings.decode(data, "utf-8")
    return text, encoding.codec_info.name


def well_formed(text: str) -> str:
    """Join surrogate pairs and replace lone halves, which can be neither stored nor printed."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _escape(match: re.Match[str]) -> str:
    return ascii(match[0])[1:-1]


def inert(text: str) -> str:
    """Spell out every character that a terminal would act on, except tabs and line ends."""
    if text.replace("\n", "").replace("\t", "").isprintable():
        return text
    return re.sub(f"[{_ACTIVE}]|\r(?!\n)", _escape, text)


def one_line(text: str) -> str:
    """Text that fits a table cell or a message, and cannot forge another."""
    if text.isprintable():
        return text
    if text.startswith("/"):  # In a path, a tab or a line end is not mere spacing.
        text = re.sub("[\t\n\r]", _escape, text)
    text = " ".join(text.split())
    return text if text.isprintable() else inert(text)
