"""Have the real installers install a skill from a local repository, and check its origin.

Put `skills` and `openskills` (npm; Node 22), `apm` (the package apm-cli) and `gh` (2.102 or later)
on the PATH. Each runs with a scratch home and no network.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from peers import OFFLINE

import skilldb

SKILL = "---\nname: my-skill\ndescription: An example\n---\n\nRun scripts/run.sh.\n"
# The command, the source that it records, and whether its record can show an edit.
INSTALLERS = {
    "skills": ("skills add file://{0} -y -a claude-code codex", "file://{0}", True),
    "skills, one agent": ("skills add {0} -y -a claude-code", "{0}", True),
    "openskills": ("openskills install {0} -y", "{0}", False),
    "apm": ("apm install {0}/skills/my-skill", "{0}/skills/my-skill", True),
    "gh skill": (
        "gh skill install {0} my-skill --from-local --agent claude-code",
        "{0}/skills/my-skill",
        False,
    ),
}


def run(command: str, folder: Path, env: dict[str, str]) -> None:
    done = subprocess.run(
        [*OFFLINE, *command.split()], cwd=folder, env=env, input=b"", capture_output=True
    )
    if done.returncode:
        sys.exit(f"{command} failed: {(done.stdout + done.stderr).decode()[-500:]}")


def try_installer(name: str, scratch: Path) -> bool:
    upstream, project = scratch / "upstream", scratch / "project"
    for folder in (upstream / "skills/my-skill/scripts", project / ".claude", scratch / "home"):
        folder.mkdir(parents=True)
    (upstream / "skills/my-skill/SKILL.md").write_text(SKILL)
    for script in ("run.sh", "Run_2.sh", "run-3.sh"):
        (upstream / "skills/my-skill/scripts" / script).write_text("true\n")
    env = {"PATH": os.environ["PATH"], "HOME": str(scratch / "home"), "DO_NOT_TRACK": "1"}
    commit = "git -c user.name=Example -c user.email=dev@example.com commit -qm Start"
    for command in ("git init -q", "git add -A", commit):
        run(command, upstream, env)
    run("git init -q", project, env)
    command, source, is_checkable = INSTALLERS[name]
    run(command.format(upstream), project, env)

    with skilldb.Index(env=env) as index:
        before = index.provenance("my-skill", project, upstream=upstream)
        (project / ".claude/skills/my-skill/scripts/run.sh").write_text("false\n")
        after = index.provenance("my-skill", project, upstream=upstream)
    found = (before.origin.source, before.origin.state, after.origin.state)
    found += (before.upstream.edited, after.upstream.edited)
    states = ("unchanged", "edited") if is_checkable else ("unchecked", "unchecked")
    is_right = found == (source.format(upstream), *states, [], ["scripts/run.sh"])
    print(f"{name:<20}{'right' if is_right else f'WRONG: {found}'}")
    return is_right


def main() -> int:
    results = []
    for name in INSTALLERS:
        with tempfile.TemporaryDirectory() as scratch:
            results.append(try_installer(name, Path(scratch).resolve()))
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
