"""Which Markdown links count as dead, and on which line."""

from contextlib import closing

import pytest

from skilldb.audit.doctor import lint
from skilldb.audit.doctor.text_facts import facts_of
from skilldb.model.problems import problem
from skilldb.store.store import Store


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
    file = (tmp_path / "SKILL.md").as_posix()
    texts = [lint.Text(file, "hash", facts_of("", text))]
    wanted = [problem("missing-link-target", file, line + 1, target) for line, target in expected]
    with closing(Store()) as store:
        assert store.lookup(lambda db: lint.of_links(db, texts, lambda _: [text])) == wanted
        # The second time, the links are stored and the text is not needed.
        assert store.lookup(lambda db: lint.of_links(db, texts, lambda _: [])) == wanted


def test_stored_links_are_judged_against_the_disk_as_it_is(world):
    for name in ("a", "b"):
        world.skill(f".agents/skills/{name}", body="[x](x.md) [y](y.md)")

    def dead():
        found = [each for each in world.ask("doctor") if each.code == "missing-link-target"]
        return [(world.short(each.path)[-1], each.cause.split()[3]) for each in found]

    assert dead() == [("a", "x.md"), ("a", "y.md"), ("b", "x.md"), ("b", "y.md")]
    world.write(".agents/skills/a/x.md", "")
    assert dead() == [("a", "y.md"), ("b", "x.md"), ("b", "y.md")]


def test_a_second_run_finds_the_same_in_stored_texts_and_follows_an_edit(world):
    body = "One\n[x](x.md) and\u200b more\n"
    world.skill(".agents/skills/a", "Other", description="Fix bug #12", body=body)

    def findings():
        return {(each.code, each.line) for each in world.ask("doctor")}

    first = findings()
    assert {("missing-link-target", 6), ("invisible-character", 6)} < first
    assert {("spec-name", 2), ("spec-folder", 2), ("comment-cuts-text", 3)} < first
    assert findings() == first
    world.skill(".agents/skills/a")
    assert findings() == set()
