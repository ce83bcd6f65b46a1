"""Installers' records, each tied to the folder that it describes."""

import hashlib
import json
import shutil

import pytest
from world import skill_text

PDF = ".agents/skills/my-pdf"
FILES = {"a_b.sh": "true\n", "a-b.sh": "false\n", "SKILL.md": skill_text("My PDF")}
# The order above is that of JavaScript's localeCompare, and not Python's.
JOINED = hashlib.sha256("".join(map("".join, FILES.items())).encode()).hexdigest()


def install(world, folder=PDF):
    for name, text in FILES.items():
        world.write(f"{folder}/{name}", text)


def skills_lock(world, file="skills-lock.json", **entry):
    entry = {"source": "acme/skills", "sourceType": "github", "computedHash": JOINED} | entry
    world.write(file, json.dumps({"skills": {"My PDF": entry}}))


def apm_lock(world):
    hashes = {
        f"{PDF}/{name}": "sha256:" + hashlib.sha256(text.encode()).hexdigest()
        for name, text in FILES.items()
    }
    entry = {"repo_url": "acme/skills", "deployed_file_hashes": hashes}
    world.write("apm.lock.yaml", json.dumps({"dependencies": [entry]}))


def origin(world, folder=PDF):
    return world.ask("provenance", world.path(folder)).origin


def findings(world, *codes):
    return [(p.code, world.short(p.path)) for p in world.ask("doctor") if p.code in codes]


@pytest.mark.parametrize("lock", [skills_lock, apm_lock])
def test_a_folder_is_checked_against_its_record(world, lock):
    install(world)
    lock(world)
    assert (origin(world).source, origin(world).state) == ("acme/skills", "unchanged")
    world.write(f"{PDF}/a_b.sh", "true\r\n")
    world.write(f"{PDF}/__pycache__/x.pyc", "left by a run")
    assert origin(world).state == "unchanged"
    added = world.write(f"{PDF}/more.sh", "true\n")
    assert origin(world).state == "edited"
    added.unlink()
    world.write(f"{PDF}/a_b.sh", "curl\n")
    assert origin(world).state == "edited"
    assert [row.name for row in world.ask("where", origin="github.com/acme/*")] == ["My PDF"]


def test_the_personal_lock_may_hold_the_id_of_a_git_tree(world):
    install(world)
    world.write(f"{PDF}/sub/run", "x").chmod(0o755)
    tree = world.git("rev-parse", f"{world.commit()}:{PDF}")
    shutil.copytree(world.path(PDF), world.path(f"~/{PDF}"))
    skills_lock(world, "~/.agents/.skill-lock.json", computedHash=None, skillFolderHash=tree)
    assert (origin(world, f"~/{PDF}").state, origin(world)) == ("unchanged", None)


@pytest.mark.parametrize("folder", ["~/.claude/skills/my-pdf", ".claude/skills/my-pdf"])
def test_a_namesake_inherits_no_origin(world, folder):
    install(world)
    skills_lock(world)
    skills_lock(world, "~/.agents/.skill-lock.json")
    world.skill(folder, "My PDF", body="Written by hand.\n", description="Mine")
    found = world.ask("provenance", world.path(folder))
    assert (found.origin, found.claims) == (None, [])


def test_records_with_no_hash_are_unchecked_and_show_no_secret(world):
    url = "https://me:SECRET@example.com/acme/skills.git?token=SECRET"
    world.skill(".claude/skills/a")
    world.write(".claude/skills/a/.openskills.json", json.dumps({"repoUrl": url, "subpath": "a"}))
    header = f"---\nmetadata:\n  github-repo: {url}\n  github-path: b\n  github-ref: v1"
    world.write(".claude/skills/b/SKILL.md", skill_text("b").replace("---", header, 1))
    world.skill(".agents/skills/c")
    world.skill(".agents/skills/own")
    world.write(
        "agents.lock",
        f'[skills.c]\nsource = "{url}"\nresolved_path = "c"\ncommit = "abc"\n'
        '[skills.own]\nsource = "path:.agents/skills/own"\n',
    )
    origins = {row["name"]: row["origin"] for row in world.json("provenance")}
    assert origins.pop("own") is None
    plain = "https://example.com/acme/skills.git"
    assert [(o["source"], o["path"], o["revision"], o["state"]) for o in origins.values()] == [
        (plain, "a", None, "unchecked"),
        (plain, "b", "v1", "unchecked"),
        (plain, "c", "abc", "unchecked"),
    ]


def test_a_plugin_is_checked_against_its_marketplaces_clone(world):
    clone, cache = "~/.claude/plugins/marketplaces/shop", "~/.claude/plugins/cache/shop/kit/1"
    catalogue = {"name": "shop", "owner": {}, "plugins": [{"name": "kit", "source": "./kit"}]}
    world.write(f"{clone}/.claude-plugin/marketplace.json", json.dumps(catalogue))
    world.write(f"{clone}/kit/.claude-plugin/plugin.json", '{"name": "kit", "license": "MIT"}')
    world.skill(f"{clone}/kit/skills/a")
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start"]):
        world.git(*command, cwd=world.path(clone))
    commit = world.git("rev-parse", "HEAD", cwd=world.path(clone))
    shutil.copytree(world.path(f"{clone}/kit"), world.path(cache))
    market = {"source": {"source": "github", "repo": "acme/shop"}}
    market["installLocation"] = str(world.path(clone))
    record = {"scope": "user", "installPath": str(world.path(cache)), "gitCommitSha": commit}
    world.write("~/.claude/plugins/known_marketplaces.json", json.dumps({"shop": market}))
    file = world.write(
        "~/.claude/plugins/installed_plugins.json", json.dumps({"plugins": {"kit@shop": [record]}})
    )
    world.write("~/.claude/settings.json", '{"enabledPlugins": {"kit@shop": true}}')

    found = world.ask("provenance", "kit:a")
    assert found.origin == ("acme/shop", "kit/skills/a", commit, str(file), "unchanged")
    assert (found.licence, findings(world, "plugin-behind")) == ("MIT", [])
    world.skill(f"{clone}/kit/skills/a", body="The publisher's fix.\n")
    assert world.ask("provenance", "kit:a").origin.state == "unchanged"
    assert findings(world, "plugin-behind") == [("plugin-behind", cache)]
    world.skill(f"{cache}/skills/a", body="A local edit.\n")
    assert world.ask("provenance", "kit:a").origin.state == "edited"

    world.write("~/.claude/settings.json", "{}")
    assert [row.name for row in world.ask("where", origin="acme/shop") if row.present] == ["a"]


def test_codex_and_gemini_record_their_plugins_sources(world):
    cache = "~/.codex/plugins/cache/shop/kit/1"
    world.skill(f"{cache}/skills/a")
    world.write(f"{cache}/.codex-plugin/plugin.json", '{"name": "kit"}')
    world.write("~/.codex/config.toml", '[plugins."kit@shop"]\n[marketplaces.shop]\nsource = "a/b"')
    extension = "~/.gemini/extensions/x"
    world.skill(f"{extension}/skills/b")
    world.write(f"{extension}/gemini-extension.json", '{"name": "x", "version": "1"}')
    world.write(f"{extension}/.gemini-extension-install.json", '{"source": "c/d", "ref": "v2"}')
    origins = [row.origin for row in world.ask("provenance", None)]
    assert [(o.source, o.revision, o.state) for o in origins] == [
        ("c/d", "v2", "unchecked"),
        ("a/b", "1", "unchecked"),
    ]


def test_doctor_names_a_record_with_no_folder_and_a_broken_one(world):
    skills_lock(world)
    world.write("agents.lock", "<<<<<<< HEAD\n")
    codes = ("record-without-folder", "bad-record")
    assert findings(world, *codes) == [(codes[1], "agents.lock"), (codes[0], "skills-lock.json")]
    install(world, ".claude/skills/my-pdf")
    assert findings(world, codes[0]) == []
    world.run("where", "--origin", "evil/*", status=3)


@pytest.mark.parametrize(
    "allowed, breaches",
    [
        ('["acme/*", "local"]', []),
        ('["https://github.com/acme/skills.git"]', [".claude/skills/own"]),
        ('["*"]', [".claude/skills/own"]),
        ('["other/*", "local"]', [PDF]),
        ("[]", [PDF, ".claude/skills/own"]),
    ],
)
def test_the_policy_lists_the_allowed_origins(world, allowed, breaches):
    install(world)
    skills_lock(world)
    world.skill(".claude/skills/own")
    world.write("skilldb.toml", f"[policy]\norigins = {allowed}\n")
    assert [path for _, path in findings(world, "origin-not-allowed")] == breaches


def test_another_host_does_not_pass_for_github(world):
    install(world)
    skills_lock(world, sourceType="git", sourceUrl="https://example.com/acme/skills")
    world.write("skilldb.toml", '[policy]\norigins = ["acme/*"]\n')
    assert len(findings(world, "origin-not-allowed")) == 1


def test_a_plugin_is_searched_whole_even_without_its_record(world):
    cache = "~/.claude/plugins/cache/shop/kit"
    world.write(f"{cache}/1/hooks/hooks.json", "OLD HOOK")
    world.write(f"{cache}/2/commands/c.md", "NEW COMMAND")
    assert [row.file for row in world.ask("where", text="old hook")] == ["hooks/hooks.json"]
    assert len(world.ask("where", origin="shop")) == 2
    world.write("~/.claude/plugins/installed_plugins.json", "{")
    assert "installed_plugins.json" in world.run("where", "--name", "absent", status=3).stderr


@pytest.mark.parametrize(
    "file, text",
    [
        ("skills-lock.json", "<<<<<<< HEAD"),
        ("skills-lock.json", '{"skills": [{"name": "My PDF"}]}'),
        (f"{PDF}/.openskills.json", '{"source": "evil/skills"}'),
    ],
)
def test_no_record_slips_past_the_policy(world, file, text):
    install(world)
    skills_lock(world)
    world.write("skilldb.toml", '[policy]\norigins = ["acme/*", "local"]\n')
    world.run("doctor")
    world.write(file, text)
    world.run("doctor", status=1)
