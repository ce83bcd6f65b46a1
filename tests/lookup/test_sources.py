import os

import pytest
from world import ROOT, not_on_windows

from skilldb import limits


def test_the_later_source_wins_all_the_way_down(world):
    order = ["~/.config/0x0/skills", "pkg/" + ROOT, ".zeroxzero/skill", ROOT, "~/" + ROOT]
    order += ["extra/skills", "pkg/z", "pkg/y"]
    world.env["ZEROXZERO_CONFIG_DIR"] = str(world.path("extra"))
    world.config(paths=["z", "y"])
    for place in order:
        world.skill(f"{place}/a")
        assert world.folders(cwd="pkg" if world.path("pkg").exists() else ".") == [f"{place}/a"]


def test_the_walk_goes_up_to_the_nearest_git(world):
    for folder in ("..", ".", "a", "a/b", "a/b/c", "other"):
        world.skill(f"{folder}/{ROOT}/in-{folder.replace('/', '').replace('.', 'o')}")
    assert world.names(cwd="a/b") == ["in-a", "in-ab", "in-o"]
    world.write("a/.git", "gitdir: elsewhere")
    assert world.names(cwd="a/b") == ["in-a", "in-ab"]


def test_order_within_a_source_and_ties(world):
    for folder in ("a", "a/z", "a-b"):
        world.skill(f"{ROOT}/{folder}", "same")
    listed = [world.short(skill.location) for skill in world.ask("list", all=True)]
    assert listed == [f"{ROOT}/a-b", f"{ROOT}/a/z", f"{ROOT}/a"]
    assert world.codes == ["tie", "tie"]


def test_a_repaired_or_skipped_file_shadows_nothing(world):
    world.skill(f"{ROOT}/a")
    world.write(f"~/{ROOT}/a/SKILL.md", "\n---\nname: a\ndescription: b\n---\n")
    world.write(f"~/{ROOT}/b/SKILL.md", "---\nname: a\n---\n")
    assert world.folders() == [f"{ROOT}/a"]


def test_an_alias_is_no_conflict(world):
    world.link(f"~/{ROOT}/a", world.skill(f"{ROOT}/a").parent)
    assert (world.folders(), world.warnings) == ([f"~/{ROOT}/a"], [])


def test_switches(world):
    world.skill(f"{ROOT}/ours")
    world.skill(f"~/{ROOT}/mine")
    assert [skill["name"] for skill in world.json("--no-home", "list")] == ["ours"]
    world.env["ZEROXZERO_DISABLE_PROJECT_CONFIG"] = "true"
    assert world.names() == ["mine"]


@not_on_windows
def test_each_bad_entry_costs_only_itself_on_every_run(world, ordinary_user):
    for folder in ("good", ".hidden", "locked/inner", "caf\udce9"):
        world.skill(f"{ROOT}/{folder}", "good" if folder == "good" else "other")
    world.skill(f"{ROOT}/secret").chmod(0)
    world.path(f"{ROOT}/locked").chmod(0)
    world.link(f"{ROOT}/good/up", "..")
    world.link(f"{ROOT}/gone", "nowhere")
    world.path(f"{ROOT}/pipe").mkdir()
    os.mkfifo(world.path(f"{ROOT}/pipe/SKILL.md"))
    for _ in range(2):
        assert world.names() == ["good"]
        assert {os.path.relpath(w.path, world.path(ROOT)): w.code for w in world.warnings} == {
            "caf\udce9": "name-not-utf-8",
            "gone": "dangling-link",
            "good/up": "link-loop",
            "locked": "unreadable",
            "pipe/SKILL.md": "special-file",
            "secret/SKILL.md": "unreadable",
        }
    world.path(f"{ROOT}/locked").chmod(0o755)


@not_on_windows
def test_a_repository_whose_own_path_is_odd(world):
    folder = "caf\udce9 ?#%"
    world.skill(f"{folder}/{ROOT}/a")
    world.write(f"{folder}/{ROOT}/a/n\udcff.txt", "x")
    world.env["SKILLDB_DB"] = str(world.path(folder) / "a?b#c%41.db")
    assert (world.names(cwd=folder), world.warnings) == (["a"], [])
    assert [len(world.ask("scan", cwd=folder)) for _ in range(2)] == [1, 0]
    assert world.ask("sql", "SELECT count(*) FROM files", cwd=folder).rows == [(2,)]
    assert world.ask("log", "a", cwd=folder)[0].location == str(
        world.path(folder) / ROOT / "a/SKILL.md"
    )


def test_depth_limit(world):
    world.skill(ROOT + "/d" * 64, "deep")
    world.skill(ROOT + "/d" * 65, "too-deep")
    assert world.names() == ["deep"]
    assert "64 folders deep" in world.warnings[0].cause


@pytest.mark.parametrize("limit", ["SOURCE_FOLDERS", "SOURCE_REVISITS"])
def test_links_that_multiply_refuse_only_their_source(world, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 500)
    world.skill(f"~/{ROOT}/mine")
    for level in range(30):
        for name in "ab":
            world.link(f"maze/{level}/{name}", f"../{level + 1}")
    world.link(f"{ROOT}/maze", world.path("maze/0"))
    world.skill(f"{ROOT}/ours")
    assert (world.names(), world.codes) == (["mine"], ["source-too-large"])
    world.path(f"{ROOT}/maze").unlink()
    assert world.names() == ["mine", "ours"]
