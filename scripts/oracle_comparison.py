"""One layout, as skilldb sees it and as the real Claude Code or Copilot CLI does."""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from plugin_layouts import LAY_OUT, Json, Layout

import skilldb
from skilldb.model.faults import PRIVATE


def ask_oracle(agent: str, oracle: Path, modules: Path, layout: Layout) -> Json:
    command = [sys.executable, str(oracle), agent, str(layout.home), str(layout.cwd)]
    for variable, value in layout.env.items():
        if variable not in ("HOME", "PATH"):
            command += ["--env", f"{variable}={value}"]
    env = {"PATH": os.environ["PATH"], "PEERS": str(modules.parent)}
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=240)
    if done.returncode:
        raise RuntimeError(f"the oracle failed:\n{done.stderr}")
    answer: Json = json.loads(done.stdout)
    return answer


def compare_with_oracle(
    agent: str, oracle: Path, modules: Path, seed: int
) -> tuple[int, int, list[str]]:
    """How many skills the agent has, how many of them won a race, and the differences."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        layout = LAY_OUT[agent](Path(scratch).resolve(), random.Random(seed))
        # skilldb goes first, since the agent rewrites its own files.
        with skilldb.Index(agent=agent, env=layout.env, on_warning=lambda _: None) as index:
            candidates = index.list(layout.cwd, all=True)
            included = set(index.prompt(layout.cwd).included)
        real = ask_oracle(agent, oracle, modules, layout)
        return _compare(agent, candidates, included, real)


def _compare(
    agent: str, candidates: list[skilldb.Skill], included: set[str], real: Json
) -> tuple[int, int, list[str]]:
    ours = {skill.name: skill for skill in candidates if skill.status == "active"}
    theirs = {skill["name"]: skill for skill in real["skills"]}
    if agent == "claude" and not real["listing"]:
        # Under a bare `Skill` deny rule the model gets no list, and no other shows these skills.
        ours = {name: skill for name, skill in ours.items() if not _is_unlisted(skill)}
    differences = [f"only skilldb has {name}" for name in sorted(ours.keys() - theirs.keys())]
    differences += [f"only {agent} has {name}" for name in sorted(theirs.keys() - ours.keys())]
    races = 0
    for name in sorted(ours.keys() & theirs.keys()):
        skill = ours[name]
        if agent == "copilot" and (rival := _tied_rival(theirs[name], candidates)):
            skill = rival
            races += 1
        differences += _differences_in(skill, theirs[name])
        if agent == "claude":
            is_offered = name in real["offered"] and not _is_held_back(skill)
            if is_offered != (name in included):
                differences.append(f"only {agent if is_offered else 'skilldb'} offers {name}")
    return len(theirs), races, differences


def _tied_rival(real: Json, candidates: list[skilldb.Skill]) -> skilldb.Skill | None:
    """The file that the agent chose, if skilldb says that it ties with the winner."""
    for skill in candidates:
        is_tied = skill.name == real["name"] and skill.reason and skill.reason.code == "tie"
        is_chosen = skill.location == real["path"]
        if real["path"] is None:
            is_chosen = skill.description == real["description"]
        if is_tied and is_chosen:
            return skill
    return None


def _differences_in(skill: skilldb.Skill, real: Json) -> list[str]:
    differences = []
    if real["path"] not in (None, skill.location):
        differences.append(f"the path of {skill.name} is {real['path']}, not {skill.location}")
    # By design, skilldb tells nothing of a headerless file that a link takes out of its repository.
    is_concealed = skill.faults & PRIVATE and not skill.description
    accepted = [None, skill.description]
    if skill.invoked_by == "model" and "when_to_use" in skill.metadata:
        # Only the model's list shows such a skill, and Claude Code adds this key there.
        accepted.append(f"{skill.description} - {skill.metadata['when_to_use']}")
    if real["description"] not in accepted and not is_concealed:
        both = f"{real['description']!r}, not {skill.description!r}"
        differences.append(f"the description of {skill.name} is {both}")
    return differences


def _is_unlisted(skill: skilldb.Skill) -> bool:
    return skill.invoked_by == "model" and skill.permission == "deny"


def _is_held_back(skill: skilldb.Skill) -> bool:
    """By design, skilldb offers neither a skill that may not be used nor a private file."""
    return skill.permission == "deny" or bool(skill.faults & PRIVATE)
