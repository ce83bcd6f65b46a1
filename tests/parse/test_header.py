import pytest
from world import ROOT, skill_text

from skilldb import limits

CLEAN = skill_text("a", description="Text")


def only(world, content):
    world.write(f"{ROOT}/a/SKILL.md", content)
    (skill,) = world.ask("list", all=True)
    return skill


def with_header(lines):
    return f"---\n{lines}\n---\nBody.\n"


@pytest.mark.parametrize(
    ("typed", "description"),
    [
        ("no", "no"),
        ("08", "08"),
        ("1.0.0", "1.0.0"),
        ("Use when: it fails", "Use when: it fails"),
        ("One: two\n  three", "One: two\nthree"),
        (">\n  One\n  two", "One two\n"),
        ("Cut #here", "Cut"),
        ("C# and F#", "C# and F#"),
        (r'"\ud83d\ude80 \\ud83d \ud83d"', "🚀 \\ud83d \ufffd"),
        (r"plain \ud83d", r"plain \ud83d"),
        ("a\u2028b\x85c", "a\u2028b\x85c"),
        ("''", ""),
        ("Text\nmetadata:\n\tauthor: team", "Text"),
        ("!!str 12", "12"),
    ],
)
def test_what_the_agent_loads_is_loaded_without_a_warning(world, typed, description):
    skill = only(world, with_header(f"name: a\ndescription: {typed}"))
    assert (skill.state, skill.description, world.warnings) == ("loaded", description, [])


@pytest.mark.parametrize(
    ("header", "name", "description", "line"),
    [
        ("name: a\ndescription: **Always** run", "a", "**Always** run", 3),
        ("name: a\ndescription: [Beta] Builds", "a", "[Beta] Builds", 3),
        ("name: a\ndescription: {{fill in}}", "a", "{{fill in}}", 3),
        ('name: a\ndescription: "Use "quick" fixes"', "a", 'Use "quick" fixes', 3),
        ('name: a\ndescription: "Ship" or "release"', "a", '"Ship" or "release"', 3),
        ("name: a\ndescription: 'It's fine'", "a", "It's fine", 3),
        ("name: a\ndescription: One\n\ttwo", "a", "One\ntwo", 3),
        ("name: 007 # the spy\ndescription: Text", "007", "Text", 2),
        ("name: a\ndescription: true", "a", "true", 3),
        ("NAME: a\ndescription: Text", "a", "Text", 2),
        ("name:a\ndescription:Text", "a", "Text", 2),
        ("name: a\nname: a\ndescription: Text", "a", "Text", 3),
        ("name: a\ndescription: Text\nargument-hint: [a] [b]", "a", "Text", 4),
        ("name: a\ndescription: Text\nwhen-to-use: Use: always", "a", "Text", 4),
    ],
)
def test_a_plain_meaning_is_repaired(world, header, name, description, line):
    skill = only(world, with_header(header))
    assert (skill.state, skill.name, skill.description) == ("repaired", name, description)
    assert (skill.content, world.warnings[0].line) == ("Body.\n", line)


@pytest.mark.parametrize(
    ("content", "code"),
    [
        ("", "no-header"),
        ("# Title\n" + CLEAN, "no-header"),
        ("---js\n{name: 'a', description: 'b'}\n---\n", "script-header"),
        (with_header("name: a"), "no-description"),
        (with_header("name: a\ndescription: null"), "null-description"),
        (with_header("description: Text"), "no-name"),
        (with_header("name: a\nname: b\ndescription: Text"), "two-values"),
        (with_header("name: a\ndescription: One\ntwo"), "stray-line"),
        ("---\nname: a\ndescription: Left open\n\n# Steps\n\n- build\n", "stray-line"),
        (with_header("name: a\ndescription:\n  - one\n  - two"), "structured-value"),
    ],
)
def test_an_unclear_meaning_is_skipped_with_its_cause(world, content, code):
    assert (only(world, content).state, world.codes) == ("skipped", [code])


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        b"\xfe\xff" + CLEAN.encode("utf-16-be"),
        b"\n \n" + CLEAN.encode(),
        CLEAN.replace(": ", " :   ").encode(),
        CLEAN.replace(": ", ":\u00a0").encode(),
    ],
)
def test_files_as_editors_save_them(world, saved):
    skill = only(world, saved)
    assert (skill.name, skill.description, skill.content.strip()) == ("a", "Text", "Body.")


def test_bad_bytes_are_replaced_and_named(world):
    assert only(world, skill_text("a", "Café").encode("cp1252")).content == "Caf\ufffd"
    assert [(w.code, w.line) for w in world.warnings] == [("not-utf-8", 5)]


def test_metadata_and_exact_content(world):
    text = "---\nname: a\ndescription: b\nm: {v: 1.5, on: no, d: 2026-02-30}\n---\r\n\0x\r\n"
    skill = only(world, text)
    assert skill.metadata == {"m": {"v": 1.5, "on": "no", "d": "2026-02-30"}}
    assert skill.content == "\0x\r\n"


def test_a_file_without_a_header_is_hashed_but_not_stored(world):
    assert only(world, "PRIVATE-KEY-TEXT").sha256
    assert b"PRIVATE-KEY-TEXT" not in world.db.read_bytes()


def nested(levels):
    return with_header(f"name: a\ndescription: b\nx: {'[' * levels}{']' * levels}")


def aliased(rounds):
    lines = [f"k{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}*a{n}]" for n in range(rounds)]
    return with_header("\n".join(["name: a\ndescription: b\nk0: &a0 x", *lines]))


@pytest.mark.parametrize(
    ("make", "under", "over", "limit"),
    [
        (lambda n: CLEAN.ljust(n), limits.SKILL_BYTES, limits.SKILL_BYTES + 1, "4 MiB"),
        (lambda n: skill_text("a", description="x" * n), 131_000, 3_000_000, "128 KiB"),
        (nested, 63, 60_000, "64 levels"),
        (aliased, 3, 30, "10,000 nodes"),
    ],
)
def test_limits(world, make, under, over, limit):
    assert only(world, make(under)).state == "loaded"
    assert only(world, make(over)).state == "skipped"
    assert [limit in warning.cause and warning.unseen for warning in world.warnings] == [True]


def test_keys_within_keys_are_refused_before_they_fill_the_memory(world):
    assert (only(world, with_header("? " * 60)).state, world.codes) == ("skipped", ["too-large"])
