"""Text to the words that search works on. Documents and queries go the same way."""

import re
import unicodedata

# Thai, Lao, Japanese, Chinese and Korean.
_UNSPACED = "[\u0e01-\u0eff\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff]+"
_OPTIONAL_VOWELS = "[\u05b0-\u05bc\u064b-\u0652]"  # Of Hebrew and Arabic.
# English function words. They say nothing of the subject, and match nearly everything.
STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be because been before being but by can
    could did do does doing for from had has have he her here him his how i if in into is it its
    just me more most much my no nor not of off on only or other our out over s she should so some
    such t than that the their them then there these they this those through to too until up us
    very was we were what when where which while who whom why will with would you your""".split()  # noqa: SIM905
)


def _pairs(run: re.Match[str]) -> str:
    """These scripts put no spaces between words, so each character starts a term of two."""
    text = run[0]
    return " " + " ".join(text[start : start + 2] for start in range(len(text))) + " "


def prepared(text: str) -> str:
    """Text in which FTS5's tokenizer finds what people mean by a word."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\xdf", "ss")
        text = re.sub(_UNSPACED, _pairs, re.sub(_OPTIONAL_VOWELS, "", text))
    if "++" in text:
        text = re.sub(r"\+\+(?<=\w\+\+)", "plusplus ", text)
    if "#" in text:
        text = re.sub(r"#(?<=\b[CcFf]#)", "sharp ", text)
    return text.replace("\0", " ")


def words(text: str) -> list[str]:
    letters = (
        c if c.isalnum() or unicodedata.category(c)[0] == "M" else " " for c in prepared(text)
    )
    return "".join(letters).lower().split()
