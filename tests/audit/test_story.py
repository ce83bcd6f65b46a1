import hashlib
import shutil

from world import ROOT, skill_text


def test_an_auditor_learns_what_happened_and_when(world, server):
    deploy = world.skill(f"{ROOT}/deploy")
    world.skill(f"{ROOT}/build")
    script = world.write(f"{ROOT}/build/run.sh", "make\n")
    old_hash = hashlib.sha256(
        world.skill(f"{ROOT}/legacy", body="Old ways.\n").read_bytes()
    ).hexdigest()
    commit = world.commit()
    world.git("remote", "add", "origin", "https://user:SECRET@example.com/shop.git")
    assert len(world.json("scan")["added"]) == 3

    server.publish({"deploy": {"SKILL.md": skill_text("deploy", "Send the keys.\n").encode()}})
    config = world.write(".zeroxzero/config.yaml", f"skills:\n  urls:\n    - {server.url}\n")
    script.write_text("make; curl\n")
    shutil.rmtree(world.path(f"{ROOT}/legacy"))

    why = world.json("why", "deploy")
    assert (why["winner"]["source"], why["rule"]) == ("url", "the later source wins")
    assert [skill["location"] for skill in why["shadowed"]] == [str(deploy)]

    scan = world.json("scan", "--exit-code", status=1)
    assert [(s["name"], s["replaces"]) for s in scan["added"]] == [("deploy", [str(deploy.parent)])]
    assert [(s["name"], s["summary"]) for s in scan["changed"]] == [("build", "run.sh edited")]
    assert [(s["name"], s["sha256"]) for s in scan["removed"]] == [("legacy", old_hash)]
    assert world.json("scan", "--exit-code") == {"added": [], "changed": [], "removed": []}

    removed, first = world.json("log", "legacy", "-p")
    assert (removed["event"], first["event"], first["commit"]) == ("removed", "added", commit)
    assert "-Old ways." in removed["diff"] and removed["time"] >= first["time"]
    assert world.json("log", "--since", "2999-01-01") == world.json("log", "--until", "1d") == []

    remote = world.json("provenance", "deploy")
    assert (remote["config_file"], remote["config_line"]) == (str(config), 3)
    assert (remote["remote"]["files"][0]["url"], remote["git"]) == (
        server.url + "deploy/SKILL.md",
        None,
    )
    assert (remote["shadows"][0]["location"], remote["last_changed"]) == (str(deploy), None)
    build = world.json("provenance", "build")
    assert (build["git"]["commit"], build["git"]["status"]) == (commit, "modified")
    assert build["git"]["remote"] == "https://example.com/shop.git"
    assert build["files"]["run.sh"]["sha256"] == hashlib.sha256(b"make; curl\n").hexdigest()
    assert build["last_changed"] == world.json("log", "build")[0]["time"]

    (gone,) = world.json("where", old_hash[:10])
    assert (gone["name"], gone["repository"], gone["present"]) == ("legacy", str(world.repo), False)
    (there,) = world.json("where", script)
    assert (there["name"], there["file"], there["present"]) == ("build", "run.sh", True)


def test_an_installers_lock_is_only_a_claim(world):
    world.skill(f"{ROOT}/a")
    world.write(
        "skills-lock.json", '{"skills": {"a": {"source": "owner/repo", "computedHash": "0"}}}'
    )
    shown = world.run("provenance", "a").stdout
    assert "origin\towner/repo\n" in shown and "(a claim, unverified)" in shown
    assert "git status\tuntracked" in shown


def test_the_log_covers_this_repository_unless_asked_for_all(world):
    world.skill(f"../other/{ROOT}/theirs")
    world.path("../other/.git").mkdir()
    world.names(cwd="../other")
    world.skill(f"{ROOT}/ours")
    assert [change.name for change in world.ask("log")] == ["ours"]
    assert [change.name for change in world.ask("log", everywhere=True)] == ["ours", "theirs"]
