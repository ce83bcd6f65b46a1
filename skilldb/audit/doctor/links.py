"""Finding the Markdown links of a skill that lead to no file.

markdown-it-py decides what is a link, so examples in code do not count. It is slow to import and
to run, so there is also a quick search for every possible target.
"""

import os
import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline

_InlineRule = Callable[["StateInline", bool], bool]

_LONGEST_TARGET = 500
# Whatever follows `](` or `]:`, which includes the target of every link and definition.
_POSSIBLE_TARGET = re.compile(r"\][(:](?=\s*+(?:<([^<>\n]{1,500})>|([^\s)]{1,500})))")
# A URL, an anchor, a path that is not relative, or a template.
_NOT_A_FILE = re.compile(r"^(?:[A-Za-z][\w+.-]*:|[#/~$])|[{}*<>]")
# Prose such as `[Note]: important` parses as a definition, so those must look like a file name.
_FILE_NAME = re.compile(r"[\w./-]+\.\w+")
_LONE_CR = re.compile(r"\r(?!\n)")


class Link(NamedTuple):
    """A link's target, and the line that it is on. The first line is 0."""

    line: int
    target: str


def file_links(text: str) -> list[Link]:
    """The links, images and reference definitions that name a file by a relative path."""
    # markdown-it would count a lone carriage return as a line end, and our line numbers do not.
    text = _LONE_CR.sub(" ", text)
    found: dict[str, Any] = {}
    links: list[Link] = []
    for block in _parser().parse(text, found):
        if block.type == "inline" and block.map and possible_targets(block.content):
            first_line, _ = block.map
            links += _inline_links(block.content, first_line)

    for definition in [*found.get("references", {}).values(), *found.get("duplicate_refs", ())]:
        if _FILE_NAME.fullmatch(definition["href"]):
            first_line, _ = definition["map"]
            links.append(Link(first_line, definition["href"]))
    return [link for link in links if _names_a_file(link.target)]


def possible_targets(text: str) -> set[str]:
    targets = {in_brackets or bare for in_brackets, bare in _POSSIBLE_TARGET.findall(text)}
    return set(filter(_names_a_file, targets))


def _names_a_file(target: str) -> bool:
    return 0 < len(target) <= _LONGEST_TARGET and not _NOT_A_FILE.search(target)


def is_dead(file: str, target: str) -> bool:
    folder, _, _ = file.rpartition("/")
    path, _, _ = target.partition("#")
    path, _, _ = path.partition("?")
    return not os.path.exists(f"{folder}/{unquote(path)}")


def _inline_links(paragraph: str, line: int) -> Iterator[Link]:
    """The links and images of a paragraph or heading that starts on this line."""
    parser = _parser()
    targets = []
    # With no definitions to hand, `[text][label]` is plain text. Its definition is checked instead.
    for token in parser.inline.parse(paragraph, parser, {}, []):
        if "offset" in token.meta:
            target = token.attrGet("href") or token.attrGet("src") or ""
            targets.append((token.meta["offset"], str(target)))

    counted_to = 0
    for offset, target in sorted(targets):
        line += paragraph.count("\n", counted_to, offset)
        counted_to = offset
        yield Link(line, target)


@cache
def _parser() -> MarkdownIt:
    """A parser whose `parse` finds only blocks, and leaves the text inside them for later."""
    from markdown_it import MarkdownIt, rules_inline

    class Parser(MarkdownIt):
        def normalizeLink(self, url: str) -> str:
            return url  # Report a target as it was written, without percent-encoding it.

    # Skills often wrap Markdown in tags such as <example>, which must not hide their links.
    parser = Parser("commonmark", {"html": False})
    parser.core.ruler.enableOnly(["normalize", "block"])
    parser.inline.ruler.at("link", _recording_offset(rules_inline.link))
    parser.inline.ruler.at("image", _recording_offset(rules_inline.image))
    return parser


def _recording_offset(rule: _InlineRule) -> _InlineRule:
    """Make a rule record where a link's target is. markdown-it gives positions only for blocks."""

    def recording(state: StateInline, silent: bool) -> bool:
        start = state.pos
        earlier_tokens = len(state.tokens)
        matched = rule(state, silent)
        for token in state.tokens[earlier_tokens:]:
            if token.type in ("link_open", "image"):
                token.meta["offset"] = state.src.rfind("](", start, state.pos)
                break
        return matched

    return recording
