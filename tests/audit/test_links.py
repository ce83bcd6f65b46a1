"""Which Markdown links count as dead, and on which line."""

import pytest

from skilldb.audit.doctor.links import dead_links


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[a](here.md#top) [b](https://example.com/x) [c](#top) [d]({name}.md) [e]()", []),
        ("`[a](gone.md)`\n\n```\n[b](gone.md)\n```\n\n    [c](gone.md)\n\n\\[d](gone.md)", []),
        ("# T\n\n`one\ntwo` [long\nlabel](a.md)\n![b](b.png 'T')", [(4, "a.md"), (5, "b.png")]),
        ("- x\n  > y\r\n  > [![a](a.png)](b(1).md)", [(2, "a.png"), (2, "b(1).md")]),
        ("<example>\n[a](<café x.md>)\n</example>", [(1, "café x.md")]),
        ("[a][r] [b][r]\n\n[r]: gone.md\n[s]: here.md\n[Note]: important", [(2, "gone.md")]),
        ("one\rtwo\n[a](gone.md)", [(1, "gone.md")]),
    ],
)
def test_dead_links(tmp_path, text, expected):
    (tmp_path / "here.md").touch()
    assert list(dead_links(str(tmp_path), text)) == expected
