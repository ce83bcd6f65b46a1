import json
import os
import pty
import resource
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from world import ROOT, SKILLDB, skill_text

import skilldb

HOSTILE = r'"\e]0;title\a \e[31m [red]x[/red] \u202e \x9b"'


def on_terminal(world, *arguments, **env):
    ours, theirs = pty.openpty()
    process = world.start(*arguments, env={"TERM": "xterm"} | env, stdout=theirs, stderr=theirs)
    os.close(theirs)
    output = b""
    with suppress(OSError):
        while chunk := os.read(ours, 65536):
            output += chunk
    os.close(ours)
    assert process.wait() in (0, 1)
    return output.decode()


def test_list_show_and_debug(world):
    file = str(world.skill(f"{ROOT}/a", description='"One\\ttwo\\nthree"'))
    assert world.run("list").stdout == f"a\tproject\tactive\t{file}\tOne two three\n"
    assert world.json("list") == [skill.to_json() for skill in world.ask("list")]
    assert world.run("-C", world.repo, "show", "a", cwd="~/").stdout == "Body.\n"
    assert world.json("debug", "skill") == [
        {"name": "a", "description": "One\ttwo\nthree", "location": file, "content": "Body.\n"}
    ]


def test_exit_statuses(world):
    world.skill(f"{ROOT}/deploy")
    assert "did you mean deploy?" in world.run("show", "Deplyo", status=1).stderr
    assert "not a folder" in world.run("-C", "nowhere", "list", status=2).stderr
    assert "unknown agent" in world.run("list", env={"SKILLDB_AGENT": "x"}, status=2).stderr
    assert "not a time" in world.run("log", "--since", "soon", status=2).stderr
    world.run("lsit", status=2)
    assert world.run("--version").stdout == f"skilldb {skilldb.__version__}\n"


def test_a_deleted_working_directory(world):
    world.path("gone").mkdir()
    command = ["sh", "-c", f"rmdir ../gone && exec {SKILLDB} list"]
    done = subprocess.run(command, cwd=world.path("gone"), env=world.env, capture_output=True)
    assert (done.returncode, b"working directory was deleted" in done.stderr) == (2, True)


def test_warnings_become_a_count_and_show_only_where_they_bear(world):
    world.skill(f"{ROOT}/good")
    for number in range(8):
        world.write(f"{ROOT}/bad{number}/SKILL.md", "No header")
    lines = world.run("list").stderr.splitlines()
    assert lines[0].startswith(f"{world.path(ROOT)}/bad0/SKILL.md:1: skipped")
    assert (len(lines), lines[-1]) == (6, "and 3 more; `skilldb doctor` lists them all")
    assert world.run("-q", "list").stderr == world.run("show", "good").stderr == ""
    assert "bad1/SKILL.md" in world.run("show", "bad1", status=1).stderr


def test_skill_text_never_acts_on_a_terminal(world):
    world.write(f"{ROOT}/\x1b[2J/SKILL.md", skill_text(HOSTILE, "\x1b[2J\rx\n", HOSTILE))
    world.skill(f"{ROOT}/z", HOSTILE, body="\x1b[2J\n")
    name = world.names()[0]
    for command in (["list"], ["list", "--all"], ["show", name], ["why", name], ["cost"],
                    ["-q", "log", "-p"], ["-q", "provenance"], ["-q", "usage"], ["-q", "copies"],
                    ["-q", "where", "--name", "*"],
                    ["-q", "provenance", name], ["search", "title"], ["prompt"], ["debug", "skill"],
                    ["-q", "scan"], ["-q", "doctor"], ["sql", "SELECT * FROM skills"]):  # fmt: skip
        shown = on_terminal(world, *command, NO_COLOR="1")
        assert shown and not set(shown) & set("\x1b\a\u202e\x9b"), command


def test_a_terminal_gets_colour_and_alignment(world):
    for name in ("議事録", "a"):
        world.skill(f"{ROOT}/{name}")
    assert "\x1b[32m" in on_terminal(world, "list")
    rows = on_terminal(world, "list", NO_COLOR="1").splitlines()
    assert [row.split("project")[0] for row in rows[1:]] == ["a       ", "議事録  "]


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("command", [["debug", "skill"], ["show", "a"]])
def test_a_closed_pipe_is_quiet(world, command, unbuffered):
    world.skill(f"{ROOT}/a", body="line\n" * 200_000)
    process = world.start(*command, env={"PYTHONUNBUFFERED": unbuffered})
    process.stdout.read(10)
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_output_that_is_cut_short_is_an_error_even_if_unbuffered(world):
    world.skill(f"{ROOT}/a", body="line\n" * 200_000)
    world.run("show", "a")
    with world.path("out").open("wb") as out:
        process = world.start(
            *("show", "a"),
            stdout=out,
            env={"PYTHONUNBUFFERED": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000)),
        )
    assert (process.communicate()[1], process.returncode) == (b"error: file too large\n", 2)


def test_a_closed_standard_error_loses_only_the_warnings(world):
    world.skill(f"{ROOT}/a")
    world.write(f"{ROOT}/b/SKILL.md", "No header")
    assert [s["name"] for s in world.json("list", preexec_fn=lambda: os.close(2))] == ["a"]


def test_the_warnings_left_out_are_listed_by_the_command_named(world):
    for number in range(7):
        world.write(f"pkg/{ROOT}/{number}/SKILL.md", "No header")
    assert "and 2 more; `skilldb doctor --all`" in world.run("scan", "--all").stderr
    assert len(world.json("doctor", "--all", status=1)) == 7


def test_ctrl_c(world):
    process = world.start(
        "sql", "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x FROM n) SELECT count(*) FROM n"
    )
    while not world.db.exists():
        assert process.poll() is None
    process.send_signal(signal.SIGINT)
    assert (process.communicate()[1].strip(), process.returncode) == (b"", 130)


SIGNAL_DURING_AN_IMPORT = """
import signal, sys
from skilldb.__main__ import main

class Signalling:
    def __del__(self):
        signal.raise_signal({number})

class Finder:
    def find_spec(self, name, *_):
        if name == "sqlalchemy":
            Signalling()

sys.meta_path.insert(0, Finder())
main()
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_that_lands_in_a_finaliser_still_ends_the_command(world, number):
    world.skill(f"{ROOT}/a")
    program = [sys.executable, "-c", SIGNAL_DURING_AN_IMPORT.format(number=int(number)), "lock"]
    done = subprocess.run(program, cwd=world.repo, env=world.env, capture_output=True)
    assert (done.stderr.strip(), done.returncode) == (b"", 128 + number)
    assert not (world.repo / "skilldb.lock").exists()


def test_completion_offers_plain_skill_names(world):
    for name in ("deploy", "de$(x)", "review"):
        world.skill(f"{ROOT}/{name}")
    env = {"_SKILLDB_COMPLETE": "bash_complete", "COMP_WORDS": "skilldb show de", "COMP_CWORD": "2"}
    assert world.run(env=env).stdout == "plain,deploy\n"


def imported_by(world, *command):
    code = (
        "import json, sys; from skilldb.cli.main import run; assert run() == 0;"
        "print(json.dumps(list(sys.modules)), file=sys.stderr)"
    )
    program = [sys.executable, "-c", code, *command]
    done = subprocess.run(program, cwd=world.repo, env=world.env, capture_output=True)
    return {name.partition(".")[0] for name in json.loads(done.stderr)}


@pytest.mark.parametrize("command", ["list --json", "show a", "debug skill", "search a", "prompt"])
def test_an_unchanged_lookup_imports_nothing_heavy(world, server, command):
    world.skill(f"{ROOT}/a")
    server.publish({"far": {"SKILL.md": skill_text("far").encode()}})
    world.config(urls=[server.url + "?token=secret"])
    world.run(*command.split())
    heavy = {"sqlalchemy", "alembic", "yaml", "requests", "rich", "inotify_simple", "mcp"}
    heavy |= {"subprocess", "markdown_it"}
    assert not imported_by(world, *command.split()) & heavy


def test_a_config_file_is_parsed_only_once_changed(world, server):
    config = world.config(urls=[server.url + "?token=secret"])
    lookup, watched = ("-q", "--offline", "permissions"), {"yaml", "sqlalchemy"}
    assert imported_by(world, *lookup) >= watched
    assert imported_by(world, *lookup) & watched == set()
    config.touch()
    assert imported_by(world, *lookup) & watched == set()


def test_the_first_lookup_after_an_edit_does_without_sqlalchemy(world):
    world.skill(f"{ROOT}/a")
    world.names()
    world.skill(f"{ROOT}/a", description="Edited")
    world.skill(f"~/{ROOT}/b")
    world.config(paths=[])
    assert imported_by(world, "list") & {"yaml", "sqlalchemy", "alembic"} == {"yaml"}


def test_a_name_in_another_unicode_form_is_told_apart(world):
    world.skill(f"{ROOT}/a", "cafe\u0301")
    said = world.run("show", "caf\xe9", status=1).stderr
    assert r"spelled 'cafe\u0301' and not 'caf\xe9'" in said


def test_nothing_linux_only_is_needed(world):
    world.skill(f"{ROOT}/a")
    code = (
        "import os, sys, sqlalchemy, alembic, skilldb; sys.platform = 'other';"
        "sys.modules['inotify_simple'] = None; os.supports_dir_fd.clear(); index = skilldb.Index();"
        "print(*(index.get('a').name for _ in range(3)))"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=world.repo, env=world.env, capture_output=True
    )
    assert done.stdout == b"a a a\n", done.stderr


def test_a_name_that_is_not_text_is_simply_not_found(world):
    world.skill(f"{ROOT}/a")
    world.run("show", "\udcff", status=1)
    assert world.json("log", "\udcff") == []


def test_paths_start_at_the_folder_of_dash_c(world):
    world.run("-C", world.repo, "--db", "one.db", "db", "backup", "two.db", cwd="~/")
    assert sorted(path.name for path in world.repo.glob("*.db")) == ["one.db", "two.db"]
