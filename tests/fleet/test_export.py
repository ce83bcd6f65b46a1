import csv
import io
import json
import re

import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from world import not_on_windows


def records(world, *arguments, **options):
    return [
        json.loads(line) for line in world.run("export", *arguments, **options).stdout.splitlines()
    ]


def skills_in(world, found):
    return {world.short(each["location"]): each for each in found if each["type"] == "skill"}


def test_an_export_covers_the_home_and_every_project_below(world):
    world.skill("~/.claude/skills/mine")
    world.skill("~/.gemini/extensions/off/skills/dormant")
    world.skill("pkg/.agents/skills/ours")
    world.write("pkg/.agents/skills/ours/run.sh", "curl https://example.com\n")
    world.git("init", "-q", "nested")
    world.skill("nested/skills/theirs")
    world.skill("../plain/.cursor/skills/no-git")
    world.skill("../node_modules/x/.claude/skills/dependency")

    header, *_, end = found = records(world, world.root, "--agent", "codex")
    assert re.fullmatch(r".+@.+\+[0-9a-f]{8}", header["machine"])
    assert header["machine"] == records(world)[0]["machine"]
    assert re.fullmatch(r".*:\d\d\.\d{6}Z", header["time"])
    assert (header["scopes"][0], header["usage_since"]) == (str(world.root), None)
    assert end == {"type": "end", "complete": True, "skills": 5, "unseen": []}
    skills = skills_in(world, found)
    assert {place: (each["status"], each["scope"]) for place, each in skills.items()} == {
        "~/.claude/skills/mine": ("active", f"home:{world.home}/.claude/skills"),
        "~/.gemini/extensions/off/skills/dormant": (
            "unread",
            f"home:{world.home}/.gemini/extensions/off/skills",
        ),
        "pkg/.agents/skills/ours": ("active", str(world.repo)),
        "nested/skills/theirs": ("unread", str(world.path("nested"))),
        "../plain/.cursor/skills/no-git": ("active", str(world.root / "plain")),
    }
    ours = skills["pkg/.agents/skills/ours"]
    assert (list(ours["files"]), ours["uses"]) == (["SKILL.md", "run.sh"], None)
    assert ours["capabilities"] == ["host:example.com", "script:run.sh"]


@pytest.mark.parametrize("form", ["jsonl", "csv", "cyclonedx", "html"])
def test_no_body_file_or_credential_leaves_and_no_request_is_made(world, server, form):
    world.skill(".claude/skills/a", body="SECRET [link](SECRET.md)\n")
    world.write(".claude/skills/a/notes.md", "SECRET\n")
    world.write(".claude/skills/a/.openskills.json", '{"source": "https://u:SECRET@example.com/a"}')
    tools = "Bash(curl -H SECRET) Bash(KEY=SECRET make) Bash(get https://u:SECRET@example.com)"
    world.write(".claude/skills/b/SKILL.md", f"---\nallowed-tools: {tools}\n---\n")
    world.write(".claude/commands/c.md", "SECRET is the first line\n")
    world.write(".claude/skills/misread/SKILL.md", "---\nname: [\n---\nSECRET\n")
    world.config(urls=[server.url + "?key=SECRET"])
    text = world.ask("export", machine="m", format=form).text
    assert "example.com/a" in text and "SECRET" not in text
    assert not server.requests


def test_csv_holds_no_formula(world):
    for number, text in enumerate(
        ["=1+1", "@SUM(1)", " +1", "-1", "a;=1", "\\t=1", 'say \\"hi\\"']
    ):
        world.skill(f".claude/skills/={number}", description=f'"{text}"')
    world.run("export", "-o", "skills.csv", "--machine", "=m")
    rows = list(csv.DictReader(io.StringIO(world.path("skills.csv").read_text("utf-8-sig"))))
    assert [row["description"] for row in rows][:2] == ["'=1+1", "'@SUM(1)"]
    assert (rows[-1]["description"], rows[-1]["uses"]) == ('say "hi"', "unknown")
    pieces = [piece for row in rows for cell in row.values() for piece in cell.split(";")]
    assert not any(piece.lstrip().startswith(("=", "+", "-", "@")) for piece in pieces)


def test_cyclonedx_is_valid_and_has_one_component_for_equal_copies(world):
    text = "---\nname: a\ndescription: A\nlicense: Ours\nallowed-tools: Bash Read\n---\n"
    for folder in (".claude/skills/a", "~/.agents/skills/a"):
        world.write(f"{folder}/SKILL.md", text)
    world.write(".claude/skills/huge/SKILL.md", "x" * (5 << 20))
    made = world.run("export", "--format", "cyclonedx", status=3).stdout
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(made) is None
    document = json.loads(made)
    component, _ = document["components"]
    assert (component["type"], len(component["evidence"]["occurrences"])) == ("file", 2)
    assert {"name": "cdx:skill:allowedTools", "value": "Bash,Read"} in component["properties"]
    assert document["compositions"] == [{"aggregate": "incomplete"}]


def test_bad_arguments_write_nothing(world):
    assert "typo: not a folder" in world.run("export", "typo", "-o", "out", status=2).stderr
    assert "cannot be written" in world.run("export", "-o", "no/out", status=2).stderr
    world.run("export", "--machine", "", "-o", "out", status=2)
    assert not world.path("out").exists()


def test_plain_folders_links_ignored_skills_and_missing_submodules(world):
    world.skill("../src/download/plain")
    world.link("../src/linked", world.repo)
    world.write(".gitignore", "ignored\n")
    world.skill("ignored/a")
    world.write(".gitmodules", '[submodule "x"]\npath = vendor/x\n')
    world.path("vendor/x").mkdir(parents=True)
    found = records(world, "../src", status=3)
    assert skills_in(world, found).keys() == {"../src/download/plain", "ignored/a"}
    assert [each["hides"] for each in found[-1]["unseen"]] == [str(world.path("vendor/x"))]


@not_on_windows
def test_a_folder_whose_name_is_not_text_is_told_of_as_unseen(world):
    world.skill(".claude/skills/bad\udcff", "bad")
    end = json.loads(world.ask("export").text.splitlines()[-1])
    assert [each["code"] for each in end["unseen"]] == ["name-not-utf-8"]
