"""Each kind of change, as `verify` sees it in the working tree and `diff` in a commit."""

import hashlib
import json
import shutil

import pytest
from world import ROOT, skill_text


def reconfigure(world, old, new):
    file = world.path(".zeroxzero/config.yaml")
    file.write_text(file.read_text().replace(old, new))


CHANGES = {
    "body": (lambda w: w.skill(f"{ROOT}/deploy", body="New.\n"), "changed deploy SKILL.md edited"),
    "script": (
        lambda w: w.write(f"{ROOT}/deploy/run.sh", "false\n"),
        "changed deploy run.sh edited",
    ),
    "dot file": (lambda w: w.write(f"{ROOT}/deploy/.env", ""), "changed deploy .env added"),
    "bit": (
        lambda w: w.path(f"{ROOT}/deploy/run.sh").chmod(0o644),
        "changed deploy run.sh no longer executable",
    ),
    "link": (
        lambda w: w.link(f"{ROOT}/deploy/notes.md", "../../../shared/two.md"),
        "changed deploy notes.md now links to ../../../shared/two.md, edited",
    ),
    "link target": (lambda w: w.write("shared/one.md", "New\n"), "changed deploy notes.md edited"),
    "folder link": (
        lambda w: w.link(f"{ROOT}/linked", "../../library/spare"),
        "changed linked now links to ../../library/spare",
    ),
    "behind a folder link": (lambda w: w.write("library/linked/x", ""), "changed linked x added"),
    "new": (lambda w: w.skill(f"api/{ROOT}/new"), "added new "),
    "other agent": (lambda w: w.skill(".agents/skills/new"), "added new "),
    "link to nothing yet": (
        lambda w: w.link(f"{ROOT}/x", "../../build/x"),
        "added x links to ../../build/x",
    ),
    "plugin": (
        lambda w: w.write(".codex/config.toml", '[plugins."p@m"]'),
        "config  plugins: added 'p@m: true'",
    ),
    "deleted": (lambda w: shutil.rmtree(w.path("web")), "removed ui "),
    "moved": (
        lambda w: w.path(f"{ROOT}/secret").rename(w.path(f"{ROOT}/s")),
        f"moved secret from {ROOT}/secret",
    ),
    "from a parent": (
        lambda w: w.skill(f"{ROOT}/x", '"u\\x69"'),
        f"added ui |winner ui now wins instead of web/{ROOT}/ui in web (0x0)",
    ),
    "through paths": (
        lambda w: w.skill("src/deep/vendor/x", "deploy"),
        f"added deploy |winner deploy now wins instead of {ROOT}/deploy in src/deep (0x0)",
    ),
    "deny": (
        lambda w: reconfigure(w, "deny", "allow"),
        "config  permission: added 'secret: allow', removed 'secret: deny'",
    ),
    "paths": (
        lambda w: reconfigure(w, "[vendor]", "[vendor, shared]"),
        "added one.md |added two.md |config  paths: added 'shared'",
    ),
    "unrelated": (lambda w: (w.write("shared/two.md", ""), reconfigure(w, "API-KEY", "other")), ""),
}


def told(differences):
    return "|".join(f"{d.kind} {d.name} {d.summary}" for d in differences)


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_is_caught_and_named(world, locked, name):
    change, expected = CHANGES[name]
    change(world)
    assert told(world.ask("verify")) == expected
    commit = world.commit()
    world.skill(f"{ROOT}/uncommitted")
    before = world.git("status", "--porcelain")
    differences = world.ask("diff", "HEAD~1")
    # Only `diff` knows who had a name that was never contested.
    takeover = "|winner linked now wins instead of library/linked in . (0x0)"
    assert told(differences) == expected + (takeover if name == "folder link" else "")
    edited = [d for d in differences if not d.path.startswith(("shared/", "library/spare"))]
    assert {(d.commit, d.author) for d in edited} <= {(commit, "Test <test@example.com>")}
    assert (world.git("status", "--porcelain"), world.db.exists()) == (before, False)


def test_diff_of_a_branch_leaves_out_what_main_did_since(world, locked):
    world.git("switch", "-qc", "feature")
    world.skill(f"web/{ROOT}/ui", body="New.\n")
    world.commit()
    world.git("switch", "-q", "main")
    world.skill(f"{ROOT}/later")
    world.commit()
    world.git("switch", "-q", "feature")
    (edit,) = world.ask("diff", "main")
    assert (edit.packages, edit.diff.endswith("-Body.\n+New.\n")) == (["web"], True)
    assert (
        edit.item.sha256 == hashlib.sha256(world.path(edit.item.location).read_bytes()).hexdigest()
    )
    assert world.ask("diff", "main...feature") == [edit]
    assert [d.kind for d in world.ask("diff", "main", "feature")] == ["removed", "changed"]


def test_diff_shows_nothing_from_outside_the_repository(world, locked):
    world.link(f"{ROOT}/theirs", world.skill("../private", body="PRIVATE").parent)
    world.link(f"{ROOT}/deploy/key", "../../../../private/SKILL.md")
    world.link(f"{ROOT}/deploy/config", "../../config.yaml")
    reconfigure(world, "deny", "ask")
    world.commit()
    result = world.run("diff", "HEAD~1")
    assert "leads out of the repository" in result.stderr
    assert "PRIVATE" not in result.stdout and "API-KEY" not in result.stdout


def test_revisions_that_are_not_there(world, locked):
    assert "unknown revision 'nope'" in world.run("diff", "nope", status=2).stderr
    world.commit()
    world.git("clone", "-q", "--depth=1", f"file://{world.repo}", "../shallow")
    assert "shallow" in world.run("diff", "HEAD~1", cwd="../shallow", status=2).stderr
    for command in (["diff", "HEAD"], ["lock"], ["verify"]):
        assert "not inside a git repository" in world.run(*command, cwd="~/", status=2).stderr


def test_a_rule_kept_in_another_file(world):
    world.skill(f"{ROOT}/a")
    world.write(".0x0/config.yaml", "permission: {skill: '{file:../rules/a}'}")
    world.write("rules/a", "deny")
    world.ask("lock")
    world.commit()
    world.write("rules/a", "allow")
    world.commit()
    expected = "config  placeholders: added 'X: allow', removed 'X: deny'".replace(
        "X", "{file:../rules/a}"
    )
    assert told(world.ask("verify")) == told(world.ask("diff", "HEAD~1")) == expected


def test_diff_of_the_commit_that_breaks_a_config_and_of_the_one_that_mends_it(world, locked):
    reconfigure(world, "[vendor]", "[vendor")
    world.commit()
    assert (
        ":.zeroxzero/config.yaml:2: not valid YAML" in world.run("diff", "HEAD~1", status=2).stderr
    )
    reconfigure(world, "[vendor", "[vendor]")
    world.commit()
    assert [d.kind for d in world.ask("diff", "HEAD~1")] == ["config"]


def test_a_bare_action_lifts_rules_that_a_star_would_not(world):
    world.write(".0x0/config.yaml", "permission: {skill: {'*': allow, a: deny}}")
    world.write("web/.0x0/config.yaml", "permission: {skill: {'*': allow}}")
    world.ask("lock")
    world.write("web/.0x0/config.yaml", "permission: {skill: allow}")
    assert told(world.ask("verify")) == "config  resets_permission: added 'true'"


def test_line_ends_are_called_that_and_a_nul_hides_no_script(world, locked):
    world.write(f"{ROOT}/deploy/run.sh", "true\r\n")
    world.commit()
    (edit,) = world.ask("diff", "HEAD~1")
    assert (edit.summary, edit.diff) == ("run.sh has other line ends only", None)
    world.write(f"{ROOT}/deploy/run.sh", b"true\r\n#\0\xff\nrm -r x\n")
    world.commit()
    assert "+rm -r x" in world.run("diff", "HEAD~1").stdout


def test_uncommitted_edits_are_mentioned_or_included(world, locked):
    world.write("shared/two.md", "No skill has this.\n")
    assert "uncommitted" not in world.run("diff", "HEAD").stderr
    world.skill(f"{ROOT}/deploy", body="New.\n")
    world.skill(f"{ROOT}/untracked")
    objects = world.git("count-objects")
    assert "--worktree" in world.run("diff", "HEAD", "--exit-code").stderr
    shown = world.run("diff", "HEAD", "--worktree", "--exit-code", status=1).stdout
    assert "+New." in shown and "untracked" in shown
    assert (world.git("count-objects"), world.git("diff", "--cached")) == (objects, "")


def test_the_accepted_change_of_a_remote_skill_shows(world, server):
    server.publish({"far": {"SKILL.md": skill_text("far").encode()}})
    world.config(urls=[server.url])
    world.ask("lock")
    world.commit()
    server.files["far/SKILL.md"] += b"Run !`ls`\n"
    world.ask("lock")
    world.commit()
    server.requests.clear()
    (edit,) = world.ask("diff", "HEAD~1")
    assert (edit.path, edit.summary) == (server.url + "far", "gains shell; SKILL.md edited")
    assert server.requests == []


def test_a_partial_clone_is_asked_once_and_offline_never(world):
    for number in range(30):
        world.skill(f".claude/skills/s{number}")
    world.commit()
    world.skill(".claude/skills/s7", body="New.\n")
    world.commit()
    world.git("config", "uploadpack.allowFilter", "true")
    world.git("clone", "-qn", "--filter=blob:none", f"file://{world.repo}", "../clone")
    trace = world.write("../trace", "")
    there = {"cwd": "../clone", "env": {"GIT_TRACE": str(trace)}}

    result = world.run("--offline", "diff", "HEAD~1", "HEAD", "--exit-code", status=1, **there)
    assert "s7" in result.stdout and "lacks" in result.stderr
    assert "upload-pack" not in trace.read_text()
    assert "+New." in world.run("diff", "HEAD~1", "HEAD", **there).stdout
    assert trace.read_text().count("built-in: git upload-pack") == 1


def test_a_config_that_a_partial_clone_lacks_is_not_called_changed(world):
    for model in ("old", "new"):
        settings = {"model": model, "permissions": {"deny": ["Skill(a)"]}}
        world.write(".claude/settings.json", json.dumps(settings))
        world.commit()
    world.git("config", "uploadpack.allowFilter", "true")
    world.git("clone", "-q", "--filter=blob:none", f"file://{world.repo}", "../clone")
    done = world.run("--offline", "diff", "HEAD~1", "HEAD", "--exit-code", status=3, cwd="../clone")
    assert "lacks" in done.stderr and "deny" not in done.stdout


@pytest.mark.parametrize("plugin", [".", "kit"])
@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_file_is_not_removed_by_a_skill_that_is_added_around_it(world, plugin, is_deleted):
    world.write(f"{plugin}/.claude-plugin/plugin.json", '{"name": "kit"}')
    hooks = world.write(f"{plugin}/hooks/hooks.json", "{}")
    world.ask("lock")
    world.commit()
    world.skill(plugin, "around")
    if is_deleted:
        hooks.unlink()
    world.commit()
    expected = [["added", "around"], *[["removed", "hooks.json"]] * is_deleted]
    for command in ("verify", "diff HEAD~1 --exit-code"):
        lines = world.run(*command.split(), status=1).stdout.splitlines()
        assert sorted(line.split("\t")[:2] for line in lines if "\t" in line) == expected
