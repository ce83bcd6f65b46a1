"""Turning text into the words that search works on.

Skills and queries both pass through `prepared`, so a word is spelled the same way in each.
"""

import re
import unicodedata

# Scripts in which spaces do not mark off words: Thai, Lao, Japanese, Chinese and Korean.
_UNSPACED = "[\u0e01-\u0eff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff]+"
_OPTIONAL_VOWELS = "[\u05b0-\u05bc\u064b-\u0652]"  # Of Hebrew and Arabic.
SHORTEST_STEM = 4  # Anything shorter is like too many words.
# English function words. They say nothing of the subject, and match nearly everything.
STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be because been before being but by can
    could did do does doing for from had has have he her here him his how i if in into is it its
    just me more most much my no nor not of off on only or other our out over s she should so some
    such t than that the their them then there these they this those through to too until up us
    very was we were what when where which while who whom why will with would you your""".split()  # noqa: SIM905
)


def prepared(text: str) -> str:
    """Rewrite text so that SQLite's tokenizer finds in it what people mean by a word."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\xdf", "ss")
        text = re.sub(_OPTIONAL_VOWELS, "", text)
        text = re.sub(_UNSPACED, _overlapping_pairs, text)
    # The tokenizer drops punctuation, which would make C++ and C# the same word as C.
    if "++" in text:
        text = re.sub(r"\+\+(?<=\w\+\+)", "plusplus ", text)
    if "#" in text:
        text = re.sub(r"#(?<=\b[CcFf]#)", "sharp ", text)
    return text.replace("\0", " ")


def _overlapping_pairs(run: re.Match[str]) -> str:
    """ABC becomes AB BC C. We cannot tell where words start, so every character starts a term."""
    text = run[0]
    pairs = [text[start : start + 2] for start in range(len(text))]
    return f" {' '.join(pairs)} "


def words(text: str) -> list[str]:
    """The words of a query, in lower case and without punctuation."""
    spaced = "".join(letter if _is_in_word(letter) else " " for letter in prepared(text))
    return spaced.lower().split()


def _is_in_word(character: str) -> bool:
    """True of letters, digits and combining marks."""
    return character.isalnum() or unicodedata.category(character).startswith("M")
