"""Bytes to text, and untrusted text to text that is safe to show.

This module has the one definition of an invisible character: a control or one of Unicode's
default-ignorable characters, unless it is a joiner or selector that an emoji or a script needs.
Tabs and line ends are not invisible. `inert` spells such characters out, and `doctor` reports them.

The patterns are kept as text and compiled on first use, since most lookups print only ASCII.
"""

import re

# C0 and C1 controls, and the surrogates that stand for undecodable bytes.
_CONTROLS = "\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff"
# Unicode's Default_Ignorable_Code_Point. `str.isprintable` is true for some of these.
_IGNORABLE = (
    "\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e\u2060-\u206f"
    "\u3164\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufff8\U0001bca0-\U0001bca3\U0001d173-\U0001d17a"
    "\U000e0000-\U000e0fff"
)
# Neighbours are judged together, so that no run can hide behind one character that is needed.
_SUSPECT_RUN = f"[{_CONTROLS}{_IGNORABLE}]+|\r(?!\n)"
_PLAIN_BYTES = b"\t\n" + bytes(range(0x20, 0x7F))

_NON_JOINER, _JOINER = "\u200c", "\u200d"
_TEXT_STYLE, _EMOJI_STYLE = "\ufe0e", "\ufe0f"
_KEYCAP, _BLACK_FLAG = "\u20e3", "\U0001f3f4"
_FLAG_REGIONS = ("gbeng", "gbsct", "gbwls")  # The only flags that Unicode spells with tags.
_VIRAMA_CLASS = 9  # The combining class of the mark that takes the vowel from an Indic letter.
_SELECTOR = "[\ufe00-\ufe0f\U000e0100-\U000e01ef]"
# A free variation selector, the vowel separator, or one and then the other.
_MONGOLIAN_SELECTOR = "[\u180b-\u180d\u180f]?\u180e?"
_MONGOLIAN_LETTER = "[\u1820-\u18aa]"
_IDEOGRAPH = "[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]"
# Unicode's Extended_Pictographic, which has room for future emoji, and the skin tones.
_EMOJI = (
    "[\xa9\xae\u203c\u2049\u2122\u2139\u2194-\u2199\u21a9\u21aa\u231a\u231b\u2328\u2388\u23cf"
    "\u23e9-\u23f3\u23f8-\u23fa\u24c2\u25aa\u25ab\u25b6\u25c0\u25fb-\u25fe\u2600-\u2605"
    "\u2607-\u2612\u2614-\u2685\u2690-\u2705\u2708-\u2712\u2714\u2716\u271d\u2721\u2728\u2733"
    "\u2734\u2744\u2747\u274c\u274e\u2753-\u2755\u2757\u2763-\u2767\u2795-\u2797\u27a1\u27b0\u27bf"
    "\u2934\u2935\u2b05-\u2b07\u2b1b\u2b1c\u2b50\u2b55\u3030\u303d\u3297\u3299"
    "\U0001f000-\U0001f0ff\U0001f170\U0001f171\U0001f17e\U0001f17f\U0001f18e\U0001f191-\U0001f19a"
    "\U0001f201\U0001f202\U0001f21a\U0001f22f\U0001f232-\U0001f23a\U0001f250\U0001f251"
    "\U0001f300-\U0001f53d\U0001f546-\U0001f64f\U0001f680-\U0001f6ff\U0001f7d5-\U0001f7ff"
    "\U0001f90c-\U0001f93a\U0001f93c-\U0001f945\U0001f947-\U0001faff]"
)
# Scripts whose spelling uses joiners: Arabic and others that join as it does, the Indic scripts,
# Myanmar, Khmer and Mongolian.
_JOINING_SCRIPT = (
    "[\u0620-\u077f\u07c0-\u07ff\u0840-\u0dff\u1000-\u109f\u1780-\u17ff\u1820-\u18aa"
    "\ufb50-\ufdff\ufe70-\ufefc]"
)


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


def _is(pattern: str, text: str) -> bool:
    return re.fullmatch(pattern, text) is not None


def _is_plain_ascii(text: str) -> bool:
    return text.isascii() and text.replace("\n", "").replace("\t", "").isprintable()


def _is_needed(run: re.Match[str]) -> bool:
    """Whether the characters on either side call for this run of suspect characters."""
    text, start, end = run.string, run.start(), run.end()
    if start == 0:
        return False
    before, suspects, after = text[start - 1], run[0], text[end : end + 1]
    if before.isascii():
        return before in "0123456789#*" and suspects == _EMOJI_STYLE and after == _KEYCAP
    if _is(_EMOJI, before):
        return _emoji_needs(before, suspects, after)
    if suspects in (_JOINER, _NON_JOINER):
        return _word_needs(before, suspects, after)
    if _is(_MONGOLIAN_LETTER, before):
        return _is(_MONGOLIAN_SELECTOR, suspects)
    return _is(_SELECTOR, suspects) and _is(_IDEOGRAPH, before)


def _emoji_needs(emoji: str, suspects: str, after: str) -> bool:
    if suspects in (_TEXT_STYLE, _EMOJI_STYLE):
        return True
    if suspects in (_JOINER, _EMOJI_STYLE + _JOINER):
        return _is(_EMOJI, after)
    return emoji == _BLACK_FLAG and suspects in map(_flag_tags, _FLAG_REGIONS)


def _flag_tags(region: str) -> str:
    """The region's name in tag characters, and the tag that ends it."""
    return "".join(chr(0xE0000 + ord(letter)) for letter in region + "\x7f")


def _word_needs(before: str, joiner: str, after: str) -> bool:
    import unicodedata

    def is_in_word(character: str) -> bool:
        return _is(_JOINING_SCRIPT, character) and unicodedata.category(character)[0] in "LMN"

    if not is_in_word(before):
        return False
    if is_in_word(after):
        return True
    # At the end of a word, a joiner changes the shape of a vowelless Indic letter, or keeps an
    # Arabic letter in its joined form.
    if unicodedata.combining(before) == _VIRAMA_CLASS:
        return True
    return joiner == _JOINER and unicodedata.bidirectional(before) == "AL"


def first_invisible(text: str) -> int | None:
    """The position of the first invisible character, or None if there is none."""
    # Dropping plain ASCII is many times as fast as searching it, and leaves little to search.
    rest = text.encode(errors="surrogatepass").translate(None, _PLAIN_BYTES)
    if not rest or not re.search(_SUSPECT_RUN, rest.decode(errors="surrogatepass")):
        return None
    for run in re.finditer(_SUSPECT_RUN, text):
        if not _is_needed(run):
            return run.start()
    return None


def _spell_out(run: re.Match[str]) -> str:
    return run[0] if _is_needed(run) else _escape(run)


def inert(text: str) -> str:
    """Spell out every invisible character, as Python would in a string literal."""
    if _is_plain_ascii(text):
        return text
    return re.sub(_SUSPECT_RUN, _spell_out, text)


def trim_cut(piece: str) -> str:
    """For inert text that was cut short: drop a joiner or tags that the cut left with no use."""
    return piece[: first_invisible(piece)]


def one_line(text: str) -> str:
    """Text that fits a table cell or a message, and cannot forge another."""
    if text.isascii() and text.isprintable():
        return text
    if text.startswith("/"):  # In a path, a tab or a line end is not mere spacing.
        text = re.sub("[\t\n\r]", _escape, text)
    text = inert(text)  # Before the split, which would take some controls for spaces.
    return text if text.isprintable() else " ".join(text.split())


def counted(number: int, noun: str, plural: str | None = None) -> str:
    """Such as "1 file" or "2,000 files"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
