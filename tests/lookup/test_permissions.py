from world import ROOT, not_on_windows


@not_on_windows
def test_rules_cover_every_loaded_folder_and_no_more(world):
    for folder in (f"{ROOT}/a", f"~/{ROOT}/a", f"{ROOT}/st*r"):
        world.skill(folder, "a")
    world.write(f"{ROOT}/broken/SKILL.md", "No header")
    assert world.json("permissions") == [
        {"permission": "external_directory", "pattern": f"{world.path(f)}/*", "action": "allow"}
        for f in (f"~/{ROOT}/a", f"{ROOT}/a")
    ]


@not_on_windows
def test_check_compares_real_paths(world):
    world.skill(f"{ROOT}/a*", "a")
    world.link(f"{ROOT}/a*/out", world.home)
    world.run("permissions", "--check", f"{ROOT}/a*/new.txt")
    for path in ("a*/../b/x", "a*/out/x", "ab/x"):
        world.run("permissions", "--check", f"{ROOT}/{path}", status=1)
