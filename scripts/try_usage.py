"""Have the five real agents use skills against a mock model, and check what `usage` counts.

The folder is the one into which compare_agents.py installed them. They run with a scratch home
and a dummy key, in a network namespace that has nothing but loopback.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from mock_model import MockModel
from peers import OFFLINE, QUIET_OPENCODE
from skill_texts import write

import skilldb

MARKER = "words-of-the-conversation"
Counts = Counter[tuple[str, str]]  # By the file in the scratch folder, and who invoked it.


class Trial:
    def __init__(self, modules: Path, scratch: Path) -> None:
        self.modules, self.home, self.repo = modules, scratch / "home", scratch / "repo"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.home)}
        self.model = MockModel()
        for folder in (".claude/skills", ".agents/skills"):
            for name in ("one", "two", "unused"):
                self.skill(self.repo / folder, name)
        self.skill(self.home / ".claude/skills", "two")  # It wins for Claude Code alone.
        write(self.repo / ".claude/commands/three.md", "A command.\n")
        subprocess.run(["git", "init", "-q", self.repo], check=True)

    def skill(self, source: Path, name: str) -> None:
        write(source / name / "SKILL.md", f"---\nname: {name}\ndescription: Use it\n---\nBody.\n")

    def run(self, program: str, *arguments: str, **env: str) -> None:
        command = [next(self.modules.glob(program)), *arguments]
        options = {"input": b"", "capture_output": True, "timeout": 120}
        done = subprocess.run(command, cwd=self.repo, env=self.env | env, **options)
        if done.returncode or self.model.calls:
            sys.exit(f"{command} failed: {(done.stdout + done.stderr).decode()[-2000:]}")


def claude(trial: Trial) -> Counts:
    env = {"ANTHROPIC_API_KEY": "dummy", "ANTHROPIC_BASE_URL": trial.model.url}
    env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
    names = ("one", "two", "missing", "one", "three")
    trial.model.calls += [("Skill", {"skill": name}) for name in names]
    again = ["--continue", "--fork-session", "/one"]  # The new transcript repeats the old one.
    for arguments in ([MARKER], again, [f"/three {MARKER}"], ["/cost"]):
        trial.run("@anthropic-ai/claude-code-linux-*/claude", "-p", *arguments, **env)
    one, three = "repo/.claude/skills/one/SKILL.md", "repo/.claude/commands/three.md"
    by_model = [one, one, "home/.claude/skills/two/SKILL.md", three]
    return Counter([*((each, "model") for each in by_model), (one, "user"), (three, "user")])


def copilot(trial: Trial) -> Counts:
    env = {"COPILOT_PROVIDER_API_KEY": "dummy", "COPILOT_PROVIDER_BASE_URL": trial.model.url}
    env |= {"COPILOT_PROVIDER_TYPE": "anthropic", "COPILOT_MODEL": "claude-sonnet-4.5"}
    env |= {"COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false"}
    trial.model.calls += [("skill", {"skill": name}) for name in ("one", "missing", "three")]
    trial.run("@github/copilot-linux-*/copilot", "-s", "-p", MARKER, **env)
    files = ("repo/.agents/skills/one/SKILL.md", "repo/.claude/commands/three.md")
    return Counter((each, "model") for each in files)


def codex(trial: Trial) -> Counts:
    provider = f'name = "mock"\nbase_url = "{trial.model.url}"\nwire_api = "responses"\n'
    settings = f'model = "mock"\nmodel_provider = "mock"\n[model_providers.mock]\n{provider}'
    write(trial.home / ".codex/config.toml", settings)
    for name in ("two", "missing"):
        trial.model.calls.append(("exec_command", {"cmd": f"cat .agents/skills/{name}/SKILL.md"}))
    program = "@openai/codex-linux-*/vendor/*/bin/codex"
    trial.run(program, "exec", "--sandbox", "danger-full-access", f"$one {MARKER}")
    file = "repo/.agents/skills/{}/SKILL.md"
    return Counter([(file.format("one"), "user"), (file.format("two"), "model")])


def gemini(trial: Trial) -> Counts:
    settings = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
    write(trial.home / ".gemini/settings.json", json.dumps(settings))
    env = {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": trial.model.url}
    env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
    trial.model.calls += [("activate_skill", {"name": name}) for name in ("one", "missing", "two")]
    trial.run(".bin/gemini", "--yolo", "-m", "gemini-2.5-flash", "-p", MARKER, **env)
    return Counter((f"repo/.agents/skills/{name}/SKILL.md", "model") for name in ("one", "two"))


def opencode(trial: Trial) -> Counts:
    provider = {"options": {"baseURL": trial.model.url, "apiKey": "dummy"}, "models": {"m": {}}}
    settings = {"provider": {"anthropic": provider}, "model": "anthropic/m"}
    env = QUIET_OPENCODE | {"OPENCODE_CONFIG_CONTENT": json.dumps(settings)}
    env["OPENCODE_DISABLE_CLAUDE_CODE"] = "1"  # Or two copies would race for each name.
    trial.model.calls += [("skill", {"name": name}) for name in ("one", "missing", "one")]
    trial.run("opencode-linux-x64/bin/opencode", "run", MARKER, **env)
    return Counter({("repo/.agents/skills/one/SKILL.md", "model"): 2})


AGENTS = {each.__name__: each for each in (claude, copilot, codex, gemini, opencode)}


def check(agent: str, modules: Path, scratch: Path) -> bool:
    trial = Trial(modules, scratch)
    expected = AGENTS[agent](trial)
    with skilldb.Index(scratch / "index.db", env=trial.env) as index:
        index.usage(trial.repo)
        usage = index.usage(trial.repo)  # Reading again must double nothing.
    counted: Counts = Counter()
    for row in usage.skills:
        for who, count in row.by.items():
            counted[os.path.relpath(os.path.realpath(row.skill.location), scratch), who] += count
    leaks = MARKER.encode() in (scratch / "index.db").read_bytes()
    is_right = +counted == expected and not usage.unread and not leaks
    wrong = f"WRONG: {+counted}, not {expected}; unread: {usage.unread}; leaks: {leaks}"
    print(f"{agent:<10}{f'{expected.total()} uses, all counted' if is_right else wrong}")
    return is_right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--agents", nargs="+", choices=AGENTS, default=AGENTS)
    parser.add_argument("--keep", action="store_true", help="leave the scratch folders")
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.isolated:
        again = ["sh", "-c", 'ip link set lo up && exec "$@"', "-", sys.executable, *sys.argv]
        os.execvp(OFFLINE[0], [*OFFLINE, *again, "--isolated"])
    results = []
    for agent in options.agents:
        scratch = Path(tempfile.mkdtemp(prefix=f"usage-{agent}-")).resolve()
        results.append(check(agent, options.folder.resolve() / "node_modules", scratch))
        if not options.keep:
            shutil.rmtree(scratch, ignore_errors=True)
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
