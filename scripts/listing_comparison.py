"""One large collection, as `cost` says that an agent lists it and as the real agent does."""

import json
import random
import re
import tempfile
import time
from pathlib import Path

from oracle_comparison import ask_oracle
from plugin_layouts import Layout
from skill_texts import write

import skilldb

FOLDERS = {
    "claude": ["repo/.claude/skills", "repo/pkg/.claude/skills", "home/.claude/skills"],
    "codex": [
        "repo/.agents/skills",
        "repo/pkg/.agents/skills",
        "repo/.codex/skills",
        "home/.agents/skills",
    ],
    "copilot": ["repo/.github/skills", "repo/pkg/.claude/skills", "home/.copilot/skills"],
}
PLAIN_WORDS = ["review", "deploy", "test", "the", "a", "when", "user", "asks", "build", "pipeline"]
WORDS = [*PLAIN_WORDS, "R&D", "it's", "<b>"]
RARE_WORDS = ["設計", "café", "🚀", "—"]


def _text(dice: random.Random, longest: int) -> str:
    length = dice.choice([30, 100, 200, 300, 500] * 3 + [longest])
    words = WORDS + RARE_WORDS * (dice.random() < 0.2)
    return " ".join(dice.choices(words, k=length))[: dice.randint(length // 2, length)].strip()


def _lay_out(agent: str, root: Path, dice: random.Random) -> Layout:
    layout = Layout(root, dice)
    layout.cwd = root / "repo/pkg"
    names = []
    for number in range(round(10 * 150 ** dice.random())):
        name = f"{dice.choice(PLAIN_WORDS)}-{'x' * dice.randrange(12)}{number}"
        names.append(name)
        header = {"name": name, "description": _text(dice, 1000 if agent == "copilot" else 1800)}
        if dice.random() < 0.1:
            header["when_to_use"] = _text(dice, 300)
        if dice.random() < 0.05:
            header["disable-model-invocation"] = True
        keys = "".join(
            f"{key}: {json.dumps(each, ensure_ascii=False)}\n" for key, each in header.items()
        )
        file = root / dice.choice(FOLDERS[agent]) / name / "SKILL.md"
        if agent != "codex" and dice.random() < 0.1:
            file = root / f"repo/.claude/commands/{name}.md"
        elif dice.random() < 0.05:
            file = file.parent.with_name(f"folder-{number}") / file.name
        write(file, f"---\n{keys}---\nBody.\n")
    _SETTINGS[agent](layout.home, layout.env, names, dice)
    return layout


def _claude(home: Path, env: dict[str, str], names: list[str], dice: random.Random) -> None:
    choices = {
        "model": [
            "claude-sonnet-4-5",
            "claude-opus-4-6[1m]",
            "claude-opus-4-7",
            "haiku",
            "sonnet",
            "other",
        ],
        "skillListingBudgetFraction": [0.005, 0.03],
        "skillListingMaxDescChars": [250],
        "skillOverrides": [dict.fromkeys(dice.sample(names, 3), "name-only")],
    }
    settings = {key: dice.choice(values) for key, values in choices.items() if dice.random() < 0.35}
    write(home / ".claude/settings.json", json.dumps(settings))
    uses = {}
    for name in dice.sample(names, 8):
        last = int(time.time() - dice.randrange(60 * 86_400)) * 1000
        uses[name] = {"usageCount": dice.randint(1, 20), "lastUsedAt": last}
    write(home / ".claude.json", json.dumps({"skillUsage": uses}))
    if dice.random() < 0.15:
        env["SLASH_COMMAND_TOOL_CHAR_BUDGET"] = "12000"


def _codex(home: Path, env: dict[str, str], names: list[str], dice: random.Random) -> None:
    settings = [
        (0.2, "model_context_window = 128000"),
        (0.6, "[features]\nomit_skill_descriptions = false"),
        (0.2, f"[skills]\nmax_context_tokens = {dice.choice([2000, 9000, 50_000])}"),
    ]
    chosen = [text for chance, text in settings if dice.random() < chance]
    write(home / ".codex/config.toml", "\n".join(chosen))


def _copilot(home: Path, env: dict[str, str], names: list[str], dice: random.Random) -> None:
    if dice.random() < 0.3:
        env["SKILL_CHAR_BUDGET"] = dice.choice(["4000", "60000"])


_SETTINGS = {"claude": _claude, "codex": _codex, "copilot": _copilot}


def _as_sent(agent: str, skill: skilldb.Skill, real: dict) -> str:
    """How much of the skill the real list has. That cannot tell hidden from left out."""
    if skill.name not in real["offered"]:
        return "absent"
    name = re.escape(skill.name)
    if agent == "copilot":
        return "described" if f"<name>{skill.name}</name>" in real["listing"] else "name-only"
    if agent == "claude":
        text = re.search(rf"(?m)^- {name}(?: \([^)]*\))?(?:: (.*))?$", real["listing"])[1]
        is_cut = bool(text) and text.endswith("…")
    else:
        text = re.search(rf"(?m)^- {name}: (.*?) ?\(file: ", real["listing"])[1]
        is_cut = text != skill.description
    if not text:
        return "name-only"
    return "shortened" if is_cut else "described"


def compare_listing(
    agent: str, oracle: Path, modules: Path, seed: int
) -> tuple[int, int, list[str]]:
    """How many skills there are, no races, and a difference for each that is listed otherwise."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        layout = _lay_out(agent, Path(scratch).resolve(), random.Random(seed))
        with skilldb.Index(agent=agent, env=layout.env) as index:
            (cost,) = index.cost(layout.cwd)
        real = ask_oracle(agent, oracle, modules, layout)
    differences = []
    for each in cost.skills:
        ours = "absent" if each.listed in ("hidden", "left-out") else each.listed
        if (theirs := _as_sent(agent, each.skill, real)) != ours:
            differences.append(f"{each.skill.name} is {theirs}, not {each.listed}")
    return len(cost.skills), 0, differences
