"""A scratch home folder and git repository, and the ways to ask skilldb about them."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, nullcontext, suppress
from pathlib import Path

import pytest

import skilldb

SKILLDB = str(Path(sys.executable).with_name("skilldb"))
IS_WINDOWS = sys.platform == "win32"
HAS_GIT = shutil.which("git") is not None
ROOT = ".zeroxzero/skills"
needs_git = pytest.mark.skipif(not HAS_GIT, reason="git is missing")
not_on_windows = pytest.mark.skipif(IS_WINDOWS, reason="Windows has no such names or modes")


def skip_without(what):
    """CI installs everything, so there a missing program is a failure."""
    assert not os.environ.get("SKILLDB_TEST_EVERYTHING"), f"{what} is missing"
    pytest.skip(f"{what} is missing")


def skill_text(name, body="Body.\n", description=None):
    return f"---\nname: {name}\ndescription: {description or 'About ' + name}\n---\n{body}"


class World:
    """Paths are relative to the repository, or start with ~/."""

    def __init__(self, root):
        self.root = root.resolve()
        self.home, self.repo = self.root / "home", self.root / "repo"
        self.home.mkdir()
        self.repo.mkdir()
        self.db = self.home / ".local/state/skilldb/index.db"
        self.cache = self.home / ".cache/zeroxzero/skills"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.home), "GIT_CONFIG_NOSYSTEM": "1"}
        for role in ("AUTHOR", "COMMITTER"):
            self.env |= {f"GIT_{role}_NAME": "Test", f"GIT_{role}_EMAIL": "test@example.com"}
        self.warnings = []
        if IS_WINDOWS:
            self.env |= {name: os.environ[name] for name in ("SYSTEMROOT", "TEMP")}
        if HAS_GIT:
            self.git("init", "-q", "-b", "main")
        else:
            self.write(".git/HEAD", "ref: refs/heads/main\n")

    def path(self, path):
        path = str(path)
        return self.home / path[2:] if path.startswith("~/") else self.repo / path

    def short(self, location):
        """A skill's folder, as `path` takes it."""
        folder = str(location).replace(os.sep, "/").removesuffix("/SKILL.md")
        if folder.startswith(self.home.as_posix()):
            return "~" + folder[len(str(self.home)) :]
        return os.path.relpath(folder, self.repo).replace(os.sep, "/")

    def write(self, path, content):
        file = self.path(path)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return file

    def skill(self, folder, name=None, **text):
        return self.write(f"{folder}/SKILL.md", skill_text(name or Path(folder).name, **text))

    def link(self, path, target):
        link = self.path(path)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        with suppress(OSError) if IS_WINDOWS else nullcontext():
            link.symlink_to(target)
        if not link.is_symlink():
            skip_without("the right to make links")

    def config(self, folder=".zeroxzero", **skills):
        return self.write(f"{folder}/config.yaml", json.dumps({"skills": skills}))

    def git(self, *arguments, cwd=None):
        if not HAS_GIT:
            skip_without("git")
        command = ["git", *map(str, arguments)]
        done = subprocess.run(command, cwd=cwd or self.repo, env=self.env, capture_output=True)
        assert done.returncode == 0, done.stderr + done.stdout
        return done.stdout.decode().strip()

    def commit(self, message="Change"):
        self.git("add", "-A")
        self.git("commit", "-qm", message, "--allow-empty")
        return self.git("rev-parse", "HEAD")

    def index(self, **options):
        return skilldb.Index(**{"env": self.env, "on_warning": self.warnings.append} | options)

    def ask(self, method, *arguments, cwd=".", agent=None, offline=False, **options):
        """One call on a new Index. `warnings` then holds that call's."""
        self.warnings.clear()
        with self.index(agent=agent, offline=offline) as index:
            return getattr(index, method)(*arguments, cwd=self.path(cwd), **options)

    def folders(self, **options):
        return sorted(self.short(skill.location) for skill in self.ask("list", **options))

    def names(self, **options):
        return [skill.name for skill in self.ask("list", **options)]

    @property
    def codes(self):
        return [warning.code for warning in self.warnings]

    def start(self, *arguments, cwd=".", env=None, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        program = [sys.executable, "-m", "skilldb"] if IS_WINDOWS else [SKILLDB]
        command = [*program, *map(str, arguments)]
        env = self.env | (env or {})
        if "preexec_fn" in options:  # A limit on file sizes would cut Python's cache short.
            env["PYTHONDONTWRITEBYTECODE"] = "1"
        return subprocess.Popen(command, cwd=self.path(cwd), env=env, **options)

    def run(self, *arguments, status=0, **options):
        process = self.start(*arguments, **options)
        out, err = (text.decode(errors="replace") for text in process.communicate(timeout=120))
        assert "Traceback" not in err and "SKILLDB_DEBUG" not in err, err
        assert process.returncode == status, out + err
        return subprocess.CompletedProcess(arguments, status, out, err)

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def sql(self, statement, *parameters):
        with closing(sqlite3.connect(self.db)) as connection, connection:
            return connection.execute(statement, parameters).fetchall()

    def expire(self):
        """Make every remote source due, as the passing of time would."""
        self.sql("UPDATE remote_sources SET due_at = 0")
        self.sql("UPDATE remote_entries SET due_at = 0")
