import json
import resource
import shlex
import shutil
import subprocess

import pytest
from world import ROOT, SKILLDB, skill_text


def file_size_limit(size):
    """To a writer, this looks much like a full disk."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def test_gc_drops_the_baselines_of_what_is_gone(world, ordinary_user):
    world.skill(f"{ROOT}/a")
    world.commit()
    tree = world.root / "tree"
    world.git("worktree", "add", "-q", tree)
    world.ask("scan", cwd=tree, all=True)
    for folder in (".", "gone", "locked/inner"):
        world.path(folder).mkdir(parents=True, exist_ok=True)
        world.ask("scan", cwd=folder)
    world.git("worktree", "remove", tree)
    world.path("gone").rmdir()
    assert f"baseline\t{tree}" in world.run("db", "gc", "--dry-run").stdout
    world.path("locked").chmod(0)
    planned = world.ask("db_gc", dry_run=True)
    assert planned.baselines == [str(world.path("gone")), str(tree)]
    assert world.sql("SELECT count(*) FROM baselines") == [(4,)]
    assert world.ask("db_gc") == planned
    world.path("locked").chmod(0o755)
    assert world.sql("SELECT count(*) FROM baselines") == [(2,)]
    assert world.ask("scan", cwd="locked/inner") == []


@pytest.mark.parametrize("limit", [0, 20_000, 100_000])
def test_gc_frees_files_when_the_database_cannot_be_written(world, server, limit):
    server.publish({"r": {"SKILL.md": skill_text("r").encode()}})
    world.config(urls=[server.url])
    world.skill(f"pkg/{ROOT}/b")
    world.ask("scan", cwd="pkg")
    shutil.rmtree(world.path("pkg"))
    world.config(urls=[])
    damaged = world.write(f"{world.db}.damaged-12", "junk")
    kept = world.write(f"{world.db}.damaged-notes", "mine")

    done = world.run("db", "gc", preexec_fn=file_size_limit(limit))
    assert "no room" in done.stderr
    assert (list(world.cache.iterdir()), damaged.exists()) == ([], True)  # It may hold history.
    world.run("db", "gc")
    world.run("db", "check")
    assert [change.event for change in world.ask("log", "b")] == ["removed", "first-seen"]
    world.run("db", "gc", "--older-than", "2999-01-01")
    assert (damaged.exists(), kept.exists()) == (False, True)


def test_gc_prunes_in_small_steps_and_does_without_vacuum(world):
    for version in "12":
        for number in range(40):
            world.skill(f"{ROOT}/s{number}", body=f"{version} {number} " * 4000)
        world.names()
    # A disk of its own, with room for a small journal but not for a copy of the database.
    disk = world.root / "disk"
    disk.mkdir()
    size = world.db.stat().st_size + 150_000
    mount = ["mount", "-t", "tmpfs", "-o", f"size={size}", "none", str(disk)]
    private = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private, *mount]).returncode:
        pytest.skip("a tmpfs cannot be mounted here")
    copy = str(disk / "index.db")
    steps = [
        mount,
        ["cp", str(world.db), copy],
        [SKILLDB, "--db", copy, "db", "gc", "--older-than", "2999-01-01", "--json"],
        ["cp", copy, str(world.db)],
    ]
    script = " && ".join(map(shlex.join, steps))
    done = subprocess.run(
        [*private, "sh", "-c", script], cwd=world.repo, env=world.env, capture_output=True
    )
    assert (done.returncode, done.stderr) == (0, b"")
    dropped = json.loads(done.stdout)
    assert (dropped["events"], dropped["texts"]) == (80, 40)
    world.run("db", "check")
