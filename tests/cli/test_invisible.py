"""Invisible characters: one definition, for all output and for doctor."""

import json
import shutil

import pytest
from world import ROOT

from skilldb import limits
from skilldb.text import first_invisible, inert, one_line


def tags(text):
    return "".join(chr(0xE0000 + ord(letter)) for letter in text)


SCOTLAND = "🏴" + tags("gbsct\x7f")
NEEDED = [
    *(
        "👩🏽\u200d💻",
        "❤\ufe0f\u200d🔥",
        "🏳\ufe0f\u200d⚧\ufe0f",
        "☺\ufe0e",
        "1\ufe0f\u20e3",
        SCOTLAND,
    ),
    *(
        "می\u200c\u062e\u0648",
        "क्\u200dष",
        "ന്\u200d",
        "葛\U000e0100",
        "\u1820\u180b",
        "\u1828\u180e\u1820",
    ),
]
INVISIBLE = [
    *(
        "a" + letter + "b"
        for letter in "\x00\x0c\x1c\x85\r\xad\u034f\u115f\u3164\uffa0\u200b\u2065"
    ),
    *("a\ufe0f", "1\ufe0f", "a\u200db", "é\u200dé", "é\ufe00", "a\u180b", "\ufe0f", "👩\u200d"),
    *("😀\ufe0f\ufe0f", "😀\U000e0100", "葛\U000e0100\U000e0101", "ی\u200c\u200cخ", "👩\u200c💻"),
    *("🏴" + tags("hidden\x7f"), SCOTLAND + tags("x"), "a" + tags("gbsct\x7f"), "\U0001d173"),
]


@pytest.mark.parametrize("text", NEEDED, ids=ascii)
def test_what_an_emoji_or_a_script_needs_is_kept(text):
    assert (inert(text), one_line(text), first_invisible(text)) == (text, text, None)


@pytest.mark.parametrize("text", INVISIBLE, ids=ascii)
def test_the_rest_is_spelled_out(text):
    assert first_invisible(text) is not None
    assert "\\" in inert(text) and inert(text) == one_line(text)
    assert first_invisible(inert(text)) is None


def test_every_output_for_people_spells_them_out(world):
    world.skill(f"{ROOT}/a")
    base = world.commit()
    world.run("scan")
    body = "Be nice." + tags("HIDDEN") + "\u3164\n"
    world.skill(f"{ROOT}/a", description="Plain\u3164", body=body)
    world.skill(f"{ROOT}/b", "b\u3164")
    world.skill(f"~/{ROOT}/b\u3164")
    world.link(f"{ROOT}/gone\u3164", "nowhere")
    world.commit()
    commands = ["show a", "list", "prompt", "search plain", "log -p", "why b\u3164", "doctor"]
    commands += [f"diff {base} HEAD --format {form}" for form in ("text", "markdown", "sarif")]
    for command in commands:
        out, err = (text.decode() for text in world.start(*command.split()).communicate())
        if "sarif" in command:
            out = json.dumps(json.loads(out), ensure_ascii=False)
        assert r"\u3164" in out, command
        assert not {"\u3164", tags("H")} & set(out + err), command
    assert r"Be nice.\U000e0048" in world.run("show", "a").stdout
    assert world.json("show", "a")["content"] == body


def test_a_shortened_description_leaves_no_loose_tags(world):
    world.skill(f"{ROOT}/a", description="x" * 80 + SCOTLAND * 3)
    whole = len(world.ask("prompt").text)
    for budget in range(whole - 10, whole):
        assert first_invisible(world.ask("prompt", budget=budget).text) is None


def test_doctor_checks_supporting_text_files(world):
    bad = "Fine\nBe nice." + tags("HIDDEN")
    world.skill(f"{ROOT}/a")
    world.write(".gitignore", "out/\n*.log\n")
    for path in ("doc/notes.md", ".hidden", "out/x.md", "x.log", "node_modules/x/readme.md"):
        world.write(f"{ROOT}/a/{path}", bad)
    world.write(f"{ROOT}/a/binary", "\0" + bad)
    world.write(f"{ROOT}/a/latin", b"\xe9\x1b")
    world.write(f"{ROOT}/a/large", bad + " " * limits.CHECKED_FILE_BYTES)
    world.write(f"{ROOT}/a/windows.txt", "\ufeffOne\r\n" + "\r\n".join(NEEDED))
    world.link(f"{ROOT}/a/shared", world.write("shared/x.md", bad).parent)
    world.link(f"{ROOT}/a/log", world.write("other.log", bad))
    found = [(p.code, world.short(p.path), p.line) for p in world.ask("doctor")]
    paths = [f"{ROOT}/a/.hidden", f"{ROOT}/a/doc/notes.md", "shared/x.md"]
    found.remove(("not-checked", f"{ROOT}/a/large", 0))
    assert found == [("invisible-character", path, 2) for path in paths]


def test_doctor_runs_git_a_few_times_for_many_skills(world):
    for number in range(30):
        world.skill(f"{ROOT}/s{number}")
        world.write(f"{ROOT}/s{number}/doc/x.md", "a\u3164")
    runs = world.path("~/runs")
    script = f'#!/bin/sh\necho >> {runs}\nexec {shutil.which("git")} "$@"\n'
    world.write("~/bin/git", script).chmod(0o755)
    world.env["PATH"] = f"{world.home}/bin:{world.env['PATH']}"
    assert len(world.json("doctor")) == 30
    assert runs.read_text().count("\n") <= 4
