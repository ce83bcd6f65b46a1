"""How alike two texts are, whatever their line breaks, letter case and punctuation.

A text is its set of *shingles*: a checksum of each run of five words. Two texts' *similarity* is
the share of their shingles that both have. A *signature* is the few smallest of a text's shingles,
from which that share can be estimated. Exports hold signatures, so none of this may change.
"""

import heapq
import re
import struct
from collections.abc import Iterator, Sequence
from functools import cache
from typing import TYPE_CHECKING
from zlib import crc32

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

COPY = 0.5  # From this similarity on, one text is a copy of the other.
MAY_BE_COPY = 0.3  # An estimate is off by about 0.06, so a copy's is hardly ever below this.
SIGNATURE_SIZE = 64
KEYS = 16  # Two copies all but surely share one of so many of their smallest shingles.

_SHINGLE_WORDS = 5
_SHORT_BODY_WORDS = 20
_MOST_NEIGHBOURS = 8
_IN_WORDS = bytes(c if c > 127 or chr(c).isalnum() else 32 for c in range(256)).lower()
_UNSPACED_LETTER = "[\u0e00-\u0eff\u3000-\u9fff\uff00-\uffef]"  # Each counts as a word.
_FORMATTED_LANGUAGES = ("js", "jsx", "javascript", "ts", "tsx", "typescript", "json", "css")

Signature = tuple[int, ...]


def _words(text: str) -> list[bytes]:
    if not text.isascii():
        text = re.sub(_UNSPACED_LETTER, r" \g<0> ", text)
    return text.encode(errors="replace").translate(_IN_WORDS).split()


def shingles(body: str, description: str | None = None) -> set[int]:
    """A header is often rewritten, so its description counts only where the body says little."""
    words = _words(body)
    if len(words) < _SHORT_BODY_WORDS and description:
        words = _words(description) + words
    if len(words) < _SHINGLE_WORDS:
        return {crc32(b" ".join(words))} if words else set()
    runs = zip(*(words[start:] for start in range(_SHINGLE_WORDS)), strict=False)
    return set(map(crc32, map(b" ".join, runs)))


def similarity(one: set[int], other: set[int]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared) if shared else 0.0


def signature_of(own: set[int]) -> str:
    """In hexadecimal, eight digits for each shingle."""
    smallest = heapq.nsmallest(SIGNATURE_SIZE, own)
    return struct.pack(f">{len(smallest)}I", *smallest).hex()


def unpack(signature: str) -> Signature:
    return struct.unpack(f">{len(signature) // 8}I", bytes.fromhex(signature))


def estimate(one: Signature, other: Signature) -> float:
    """The similarity within the smallest shingles of the two together, which are a fair sample."""
    shared = set(one).intersection(other)
    if not shared:
        return 0.0
    sample = sorted({*one, *other})[:SIGNATURE_SIZE]
    return len(shared.intersection(sample)) / len(sample)


def rough_groups(signatures: Sequence[Signature]) -> list[list[int]]:
    """The positions of the texts that may be copies of each other, in groups of two or more."""
    groups = [[position] for position in range(len(signatures))]
    for one, other in _neighbours(signatures):
        small, large = groups[one], groups[other]
        if small is not large and estimate(signatures[one], signatures[other]) >= MAY_BE_COPY:
            if len(small) > len(large):
                small, large = large, small
            large += small
            for position in small:
                groups[position] = large
    return [sorted(group) for n, group in enumerate(groups) if len(group) > 1 and group[0] == n]


def _neighbours(signatures: Sequence[Signature]) -> Iterator[tuple[int, int]]:
    """Pairs that share a key. Boilerplate gives one key to many, so only a few of those pair."""
    holders: dict[int, list[int]] = {}
    for position, signature in enumerate(signatures):
        others: set[int] = set()
        for key in signature[:KEYS]:
            earlier = holders.setdefault(key, [])
            others.update(earlier[-_MOST_NEIGHBOURS:])
            earlier.append(position)
        for other in others:
            yield position, other


def differ_only_in_format(one: str, other: str, is_markdown: bool) -> bool:
    """Whether it is line ends alone, or in Markdown also wrapping and the choice of markers."""
    if not is_markdown:  # In a script, spacing can have a meaning.
        return one.replace("\r\n", "\n").rstrip() == other.replace("\r\n", "\n").rstrip()
    if one.split() == other.split():
        return True
    return _words(one) == _words(other) and _rendered(one) == _rendered(other)


def _rendered(markdown: str) -> list[str]:
    """The HTML's words. Formatters also rewrite the code blocks whose language they know."""
    parser = _parser()
    tokens = parser.parse(markdown)
    for token in tokens:
        language = token.info.strip().lower()
        if language in ("markdown", "md"):
            token.content = " ".join(parser.render(token.content).split())
        elif language in _FORMATTED_LANGUAGES:
            token.content = re.sub(r"[\s;,]", "", token.content).replace("'", '"')
    html = parser.renderer.render(tokens, parser.options, {})
    # A blank line between the items of a list only adds paragraphs.
    return re.sub("</?p>|(?=</?(?:li|ul|ol)>)|(?<=<li>)", " ", html).split()


@cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").enable("table")
