"""Compare skilldb with the real agents on seeded random layouts.

The programs are installed with npm into the folder given, and run with no network (`unshare`).

Claude Code and Copilot CLI need a mock model, so they are asked through the script that --oracle
names. It is run as `SCRIPT AGENT HOME CWD [--env K=V]...` with that folder in $PEERS, and prints
JSON: `skills`, each with `name`, `description` and `path` (null if unknown), the names `offered`,
and the `listing` that the model got.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from listing_comparison import compare_listing
from oracle_comparison import compare_with_oracle
from peers import OFFLINE, QUIET_OPENCODE
from plugin_layouts import LAY_OUT
from skill_texts import HEADERS, write

import skilldb

PACKAGES = (
    *("opencode-linux-x64@1.19.5", "@openai/codex@0.177.4", "@google/gemini-cli@0.72.0"),
    *("@anthropic-ai/claude-code@2.1.358", "@github/copilot@1.0.102"),
)

BASES = ["home", "repo", "repo/pkg", "repo/pkg", "repo/other", "."]
PLACES = [".agents/skills", ".agents/skills", ".claude/skills", ".agents/skill"]
FOLDERS = ["{}"] * 6 + ["g/{}", ".hidden/{}", "node_modules/{}", "1/2/3/4/5/{}", "1/2/3/4/5/6/{}"]


def lay_out(agent: str, root: Path, dice: random.Random) -> tuple[Path, dict[str, str]]:
    for folder in ("home", "repo/pkg"):
        (root / folder).mkdir(parents=True)
    if dice.random() < 0.8:
        subprocess.run(
            ["git", "init", "-q", root / dice.choice(["repo"] * 4 + ["repo/pkg"])], check=True
        )
    places = [*PLACES, f".{agent}/skills", f".{agent}/skills", f".{agent}/skill"]
    names = []
    for number in range(40):
        name = dice.choice(names) if names and dice.random() < 0.15 else f"s{number}"
        names.append(name)
        place = root / dice.choice(BASES) / dice.choice(places)
        place = root / "repo/pkg/vendor" if dice.random() < 0.08 else place
        file = place / dice.choice(FOLDERS).format(f"f{number}") / "SKILL.md"
        real = root / f"library/f{number}/SKILL.md" if dice.random() < 0.15 else file
        write(real, dice.choice(HEADERS).replace("NAME", name))
        if real != file:
            link, target = (file, real) if dice.random() < 0.4 else (file.parent, real.parent)
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(target)

    env = {"PATH": os.environ["PATH"], "HOME": str(root / "home")}
    off = dice.sample(names, 3)
    if agent == "opencode":
        env |= QUIET_OPENCODE
        if dice.random() < 0.3:
            switch = dice.choice(["CLAUDE_CODE", "EXTERNAL_SKILLS", "PROJECT_CONFIG"])
            env[f"OPENCODE_DISABLE_{switch}"] = "1"
        for folder in dice.sample(
            ["home/.config/opencode", "repo", "repo/pkg", "repo/.opencode"], 2
        ):
            paths = dice.sample(["vendor", "pkg/vendor", str(root / "repo/other/.agents")], 1)
            write(root / folder / "opencode.json", json.dumps({"skills": {"paths": paths}}))
    elif agent == "codex":
        rules = "".join(f'[[skills.config]]\nname = "{name}"\nenabled = false\n' for name in off)
        write(root / "home/.codex/config.toml", rules)
    else:
        level = dice.choice(["TRUST_FOLDER"] * 4 + ["TRUST_PARENT", "DO_NOT_TRUST"])
        write(root / "home/.gemini/trustedFolders.json", json.dumps({str(root / "repo"): level}))
        settings = root / dice.choice(["home", "repo", "repo/pkg"]) / ".gemini/settings.json"
        write(settings, json.dumps({"skills": {"disabled": [name.upper() for name in off]}}))
    return root / dice.choice(["repo", "repo/pkg", "repo/pkg"]), env


def output_of(command: list[object], cwd: Path, env: dict[str, str]) -> str:
    with tempfile.TemporaryFile("w+") as file:  # opencode cuts its output short on a pipe.
        quiet = {"stdin": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run(
            [*OFFLINE, *command], cwd=cwd, env=env, stdout=file, check=True, timeout=120, **quiet
        )
        file.seek(0)
        return file.read()


def ask_opencode(modules: Path, cwd: Path, env: dict[str, str]) -> set[str]:
    printed = output_of([modules / "opencode-linux-x64/bin/opencode", "debug", "skill"], cwd, env)
    return {skill["location"] for skill in json.loads(printed)} - {"<built-in>"}


def ask_codex(modules: Path, cwd: Path, env: dict[str, str]) -> set[str]:
    messages = [
        {
            "id": 1,
            "method": "initialize",
            "params": {"clientInfo": {"name": "skilldb", "version": "0"}},
        },
        {"method": "initialized"},
        {"id": 2, "method": "skills/list", "params": {"cwds": [str(cwd)], "forceReload": True}},
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    command = [*OFFLINE, modules / ".bin/codex", "app-server"]
    with subprocess.Popen(command, cwd=cwd, env=env, text=True, **pipes) as server:
        print(*map(json.dumps, messages), sep="\n", file=server.stdin, flush=True)
        reply = next(m for m in map(json.loads, server.stdout) if m.get("id") == 2)
        server.terminate()
    skills = reply["result"]["data"][0]["skills"]
    return {skill["path"] for skill in skills if skill["enabled"] and skill["scope"] != "system"}


def ask_gemini(modules: Path, cwd: Path, env: dict[str, str]) -> set[str]:
    printed = output_of([modules / ".bin/gemini", "skills", "list", "--all"], cwd, env)
    blocks = re.findall(r"(?s)(\[(?:En|Dis)abled\][^\n]*).*?Location: +([^\n]*)", printed)
    return {path for marks, path in blocks if marks.strip() == "[Enabled]"}


ASK = {"opencode": ask_opencode, "codex": ask_codex, "gemini": ask_gemini}


def compare(agent: str, modules: Path, seed: int) -> tuple[int, int, list[str]]:
    """How many skills the agent has, how many of them won a race, and the differences."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        cwd, env = lay_out(agent, Path(scratch).resolve(), random.Random(seed))
        problems: list[skilldb.Problem] = []
        with skilldb.Index(agent=agent, env=env, on_warning=problems.append) as index:
            candidates = index.list(cwd, all=True)
        real = ASK[agent](modules, cwd, env)
    winners = {skill.name: skill.location for skill in candidates if skill.status == "active"}
    ours = {skill.location for skill in candidates if skill.status == "active"}
    tied = {problem.path for problem in problems if problem.code == "tie"}
    raced = {s.location: winners.get(s.name) for s in candidates if s.location in tied & real}
    theirs = {raced.get(location) or location for location in real}
    differences = [f"only skilldb has {location}" for location in sorted(ours - theirs)]
    differences += [f"only {agent} has {location}" for location in sorted(theirs - ours)]
    return len(real), len(raced), differences


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--agents", nargs="+", choices=[*ASK, *LAY_OUT])
    parser.add_argument("--oracle", type=Path, help="the script that asks Claude Code and Copilot")
    parser.add_argument(
        "--listing", action="store_true", help="compare `cost` on large collections"
    )
    parser.add_argument("--layouts", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    agents = options.agents or [*ASK, *(LAY_OUT if options.oracle else ())]
    if options.listing:
        agents = options.agents or ["claude", "codex", "copilot"]
    if not options.oracle and (options.listing or LAY_OUT.keys() & agents):
        parser.error("claude, copilot and --listing need --oracle")
    modules = options.folder.resolve() / "node_modules"
    if not modules.exists():
        subprocess.run(
            ["npm", "install", "--silent", "--prefix", options.folder, *PACKAGES], check=True
        )
    failed = False
    for agent in agents:
        seeds = range(options.seed, options.seed + options.layouts)
        if options.listing:
            results = [compare_listing(agent, options.oracle, modules, seed) for seed in seeds]
        elif agent in LAY_OUT:
            results = [compare_with_oracle(agent, options.oracle, modules, seed) for seed in seeds]
        else:
            results = [compare(agent, modules, seed) for seed in seeds]
        skills, races, differences = zip(*results, strict=True)
        for seed, found in zip(seeds, differences, strict=True):
            for difference in found[:5]:
                print(f"seed {seed}: {difference}")
        count = sum(map(len, differences))
        print(
            f"{agent}: {len(seeds)} layouts, {sum(skills)} skills,",
            f"{sum(races)} races, {count} differences",
        )
        failed = failed or count > 0.02 * sum(skills) * options.listing or not sum(skills)
    return failed


if __name__ == "__main__":
    sys.exit(main())
