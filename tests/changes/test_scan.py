import os
import random
import shutil

import pytest
from world import ROOT


def scanned(world, **options):
    return [(d.kind, d.name, d.summary) for d in world.ask("scan", **options)]


def test_files_bits_links_touches_and_moves(world):
    file = world.skill(f"{ROOT}/a")
    script = world.write(f"{ROOT}/a/.hidden/run.sh", "true")
    world.link(f"{ROOT}/a/data", world.write("one", "1"))
    assert scanned(world) == [("added", "a", "gains script:.hidden/run.sh")]
    os.utime(file)
    assert scanned(world) == []
    script.chmod(0o755)
    world.link(f"{ROOT}/a/data", world.write("two", "1"))
    summary = f".hidden/run.sh made executable; data now links to {world.path('two')}"
    assert scanned(world) == [("changed", "a", summary)]
    world.write("two", "2")
    assert scanned(world) == [("changed", "a", "data edited")]
    file.parent.rename(world.path(f"{ROOT}/b"))
    assert scanned(world) == [("moved", "a", f"from {file.parent}")]
    assert world.ask("log", "a")[0].event == "moved"


def test_a_winner_changes_when_only_the_config_does(world):
    for folder in "xy":
        world.skill(f"{folder}/a", body=folder)
    world.config(paths=["x", "y"])
    scanned(world)
    world.config(paths=["y", "x"])
    winner, config = world.ask("scan")
    assert (winner.kind, world.short(winner.path), world.short(winner.previous)) == (
        "winner",
        "x/a",
        "y/a",
    )
    assert config.summary == world.ask("log")[0].detail == "paths: reordered"


def test_all_finds_every_package_and_each_scope_keeps_its_news(world):
    world.config(paths=["vendor"])
    for folder in (
        f"{ROOT}/root",
        f"one/{ROOT}/one",
        "two/deep/vendor/two",
        f"nested/{ROOT}/theirs",
    ):
        world.skill(folder)
    world.path("nested/.git").mkdir()
    assert [name for _, name, _ in scanned(world, all=True)] == ["one", "root", "two"]
    assert world.warnings == []
    scanned(world)
    world.skill(f"{ROOT}/one")
    assert [kind for kind, _, _ in scanned(world)] == ["added"]
    added, winner = world.ask("scan", all=True, cwd="two")
    assert (added.kind, winner.packages) == ("added", [world.path("one").as_posix()])


def test_rehash_distrusts_stamps(world, settle):
    world.skill(f"{ROOT}/a")
    world.write(f"{ROOT}/a/notes", "x")
    settle()
    scanned(world)
    world.sql("UPDATE files SET sha256 = 'forged'")
    world.sql("UPDATE skills SET sha256 = 'forged'")
    assert scanned(world, rehash=True) == []
    assert "forged" not in repr(
        world.sql("SELECT sha256 FROM files UNION SELECT sha256 FROM skills")
    )


def test_what_cannot_be_seen_exits_3(world):
    world.write(f"{ROOT}/a/SKILL.md", "---js\n{}\n---\n")
    world.run("list")
    world.run("scan", status=3)


@pytest.mark.parametrize("seed", range(4))
def test_no_order_of_events_loses_or_invents_a_change(world, settle, ordinary_user, seed):
    dice, names = random.Random(seed), list("abcd")

    def state():
        files = world.path(ROOT).glob("*/*")
        return {(file.parent.name, file.name): file.read_text() for file in files}

    def edit():
        name = dice.choice(names)
        if not world.path(f"{ROOT}/{name}").exists() or dice.random() < 0.4:
            world.skill(f"{ROOT}/{name}", body=str(dice.randrange(3)))
        elif dice.random() < 0.7:
            world.write(f"{ROOT}/{name}/run.sh", str(dice.randrange(3)))
        else:
            world.git("add", "-A")
            world.git("rm", "-rqf", f"{ROOT}/{name}")

    def switch_and_back():
        world.commit()
        world.git("switch", "-q", "other")
        world.names()
        world.git("switch", "-q", "main")

    def unreadable():
        paths = [world.path(".zeroxzero"), world.path(ROOT), *world.path(ROOT).glob("?/**/*")]
        paths += world.path(ROOT).glob("?")
        path, logged = dice.choice(paths), len(scan() or world.ask("log"))
        mode = path.stat().st_mode
        path.chmod(0)
        assert world.ask("scan") == [] and "unreadable" in world.codes
        path.chmod(mode)
        assert len(world.ask("log")) == logged

    def scan():
        nonlocal baseline
        now, expected = state(), {}
        for name in names:
            old, new = ({k: v for k, v in side.items() if k[0] == name} for side in (baseline, now))
            if old != new:
                expected[name] = "changed" if old and new else "added" if new else "removed"
        assert {d.name: d.kind for d in world.ask("scan")} == expected
        baseline = now

    world.skill(f"{ROOT}/a", body="other branch")
    world.write(f"{ROOT}/keep", "")
    world.commit()
    world.git("branch", "other")
    baseline = {}
    for _ in range(70):
        dice.choice([edit, edit, edit, world.names, scan, settle, switch_and_back, unreadable])()
    scan()


def test_the_log_has_all_that_a_scan_reported(world):
    world.skill(f"pkg/{ROOT}/gone")
    folder = world.skill(f"{ROOT}/a").parent
    scanned(world, all=True)
    shutil.rmtree(world.path("pkg"))
    folder.rename(world.path(f"{ROOT}/b"))
    world.write(f"{ROOT}/b/new.sh", "")
    assert [kind for kind, _, _ in scanned(world, all=True)] == ["moved", "removed"]
    events = {(c.event, c.name, c.file) for c in world.ask("log") if c.event != "first-seen"}
    assert events == {("moved", "a", None), ("added", "a", "new.sh"), ("removed", "gone", None)}


def test_moving_back_invents_no_edit(world):
    world.write(f"{ROOT}/a/run.sh", "1")
    here, there = world.skill(f"{ROOT}/a").parent, world.path(f"{ROOT}/b")
    for step in (
        lambda: 0,
        lambda: here.rename(there),
        lambda: (there / "run.sh").write_text("2"),
        lambda: there.rename(here),
    ):
        step()
        scanned(world)
    assert [change.event for change in world.ask("log")] == [
        "moved",
        "changed",
        "moved",
        "first-seen",
    ]


def test_a_skills_files_do_not_depend_on_who_asks(world):
    world.write("lib/run.sh", "1")
    world.skill("library/a")
    world.link("library/a/lib", "../../lib")
    world.link(f"~/{ROOT}/a", world.path("library/a"))
    scanned(world, cwd="~/")
    world.write("lib/run.sh", "2")
    assert scanned(world, cwd="~/") == [("changed", "a", "lib/run.sh edited")]
