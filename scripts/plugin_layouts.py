"""Seeded random layouts for the agents that have plugins and commands: Claude Code and Copilot CLI.

No layout holds a hook, a server or anything else that an agent would run.
"""

import json
import os
import random
import subprocess
from pathlib import Path
from typing import Any

from skill_texts import ODD_HEADERS, PLAIN, write

Json = dict[str, Any]

BASES = ["home", "repo", "repo", "repo/pkg", "repo/other", "tree", "."]
SKILL_FOLDERS = ["{}"] * 12 + ["group/{}", ".{}", "node_modules/{}", "{} x", "{}.v2", "{}  x"]
COMMAND_FILES = ["{}.md"] * 8 + ["git/{}.md", ".{}.md", ".git2/{}.md", "{}/SKILL.md", "{} x.md"]
PLUGIN_FILES = [
    *["skills/{}/SKILL.md"] * 3,
    *("skills/group/{}/SKILL.md", "skills/.{}/SKILL.md", "skills/{}.v2/SKILL.md"),
    *("extra/{}/SKILL.md", "single/SKILL.md", "{}/SKILL.md", "SKILL.md"),
    *("commands/{}.md", "commands/git/{}.md", "commands/.{}.md", "more/{}.md", "one.md"),
]
SKILL_LISTS = [
    *("./extra", ["./extra/"], ["./single"], ["./extra", "./single"], ["./skills", "./missing"]),
    *(["./"], ["extra"], []),
]
COMMAND_LISTS = ["./more", ["./more", "./commands"], ["./one.md"], ["more"], []]
TIME = "2026-01-01T00:00:00.000Z"

# Keys that have nothing to do with skills. A wrong type may still cost the whole file.
OTHER_SETTINGS: list[Json] = [
    *({"unknownKey": 1}, {"model": 1}, {"env": []}, {"env": {"A": 1}}, {"permissions": []}),
    *({"cleanupPeriodDays": "3"}, {"includeCoAuthoredBy": "no"}, {"language": None}),
    *({"hooks": 1}, {"statusLine": "x"}, {"respectGitignore": 1}, {"theme": 1}),
    *({"skillOverrides": {"x": "never"}}, {"enabledPlugins": {"x@y": "yes"}}),
    *({"permissions": {"deny": "Skill"}}, {"statusLine": {}}, {"cleanupPeriodDays": 0}),
    *({"extraKnownMarketplaces": 1}, {"skillDirectories": [1]}, {"model": None}),
    *({"disabledSkills": "x"}, {"skillDirectories": "x"}),
]


class Layout:
    """A home, a repository and perhaps a worktree of it, all below `root`."""

    def __init__(self, root: Path, dice: random.Random) -> None:
        self.root, self.dice = root, dice
        self.home = root / "home"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.home)}
        self.names: list[str] = []
        self.files: list[Path] = []
        for folder in ("home", "repo/pkg"):
            (root / folder).mkdir(parents=True)
        working_folders = ["repo", "repo", "repo/pkg"]
        if self.chance(0.85):
            self.git("init", "-q")
            if self.chance(0.3):
                self.git("commit", "-qm", "Start", "--allow-empty")
                self.git("worktree", "add", "-q", str(root / "tree"))
                working_folders += ["tree"] * 4
        self.cwd = root / dice.choice(working_folders)

    def chance(self, probability: float) -> bool:
        return self.dice.random() < probability

    def git(self, *arguments: str) -> None:
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        command = ["git", *identity, *arguments]
        subprocess.run(command, cwd=self.root / "repo", env=self.env, check=True)

    def name(self, repeats: float = 0.15) -> str:
        """A new name, or now and then one that is taken."""
        is_repeat = self.names and self.chance(repeats)
        name = self.dice.choice(self.names) if is_repeat else f"s{len(self.names)}"
        self.names.append(name)
        return name

    def text(self, name: str) -> str:
        """Each text is unique, so that a description shows which of two files won."""
        number = len(self.names)
        text = self.dice.choice(ODD_HEADERS) if self.chance(0.45) else PLAIN
        text = text.replace("NAME", f"h{number}" if self.chance(0.15) else name)
        return text.replace("Text", f"Text {number}").replace("Body", f"Body {number}")

    def add(self, place: Path, shapes: list[str]) -> None:
        """Add a skill or a command: a plain file, or a link to a new or an earlier one."""
        name = self.name()
        file = place / self.dice.choice(shapes).format(name)
        if os.path.lexists(file):
            return
        if self.chance(0.85):
            write(file, self.text(name))
            self.files.append(file)
            return
        # Which of two paths to one file Copilot keeps is unstable inside one place.
        earlier = [each for each in self.files if not each.is_relative_to(place)]
        if earlier and self.chance(0.4):
            target = self.dice.choice(earlier)
            self.files.remove(target)
        else:
            library = self.dice.choice(["library", "repo/library"])
            target = self.root / library / f"f{len(self.names)}/SKILL.md"
            write(target, self.text(name))
            if file.name == "SKILL.md" and not file.parent.exists() and self.chance(0.6):
                file, target = file.parent, target.parent
        file.parent.mkdir(parents=True, exist_ok=True)
        file.symlink_to(target)

    def scatter(self, count: int, places: list[str], shapes: list[str]) -> None:
        for _ in range(count):
            self.add(self.root / self.dice.choice(BASES) / self.dice.choice(places), shapes)

    def lists(self) -> Json:
        """The `skills` and `commands` of a manifest or of a marketplace's entry."""
        lists: Json = {}
        if self.chance(0.35):
            lists["skills"] = self.dice.choice(SKILL_LISTS)
        if self.chance(0.2):
            lists["commands"] = self.dice.choice(COMMAND_LISTS)
        return lists

    def plugin(self, folder: Path, name: str, manifests: list[str]) -> None:
        for shape in self.dice.sample(PLUGIN_FILES, self.dice.randint(2, 8)):
            # A skill and a command of one name in one plugin have no known winner.
            skill = self.name(repeats=0)
            write(folder / shape.format(skill), self.text(skill))
        if self.chance(0.25):
            return
        manifest = {"name": self.dice.choice([name, name, f"{name}-own"]), **self.lists()}
        if self.chance(0.06):
            del manifest["name"]
        text = json.dumps(manifest)
        write(folder / self.dice.choice(manifests), text[:-1] if self.chance(0.06) else text)

    def marketplace(self, folder: Path, manifests: list[str]) -> list[str]:
        """Write a marketplace with its plugins, and give their names."""
        names = [f"{folder.name}{number}" for number in range(self.dice.randint(1, 3))]
        entries = []
        for name in names:
            is_root = name == names[0] and self.chance(0.2)
            entry = {"name": name, "source": "./" if is_root else f"./plugins/{name}"}
            self.plugin(folder / entry["source"], name, manifests)
            strictness = {"strict": False} if self.chance(0.2) else {}
            if self.chance(0.93):
                entries.append(entry | self.lists() | strictness)
        catalogue = {"name": folder.name, "owner": {"name": "Test"}, "plugins": entries}
        write(folder / ".claude-plugin/marketplace.json", json.dumps(catalogue))
        return names

    def switches(self, plugins: list[str], share: float) -> dict[str, bool]:
        return {plugin: self.chance(0.8) for plugin in plugins if self.chance(share)}

    def settings(self, file: Path, settings: Json) -> None:
        """Write a settings file, now and then with a flaw."""
        if self.chance(0.2):
            settings = settings | self.dice.choice(OTHER_SETTINGS)
        text = json.dumps(settings)
        flawed = ["\ufeff" + text, "// Note\n" + text, text[:-1], text[:-1] + ",}", "", "[]"]
        write(file, self.dice.choice(flawed) if self.chance(0.15) else text)


def _directory(folder: Path) -> Json:
    return {"source": {"source": "directory", "path": str(folder)}}


def for_claude(root: Path, dice: random.Random) -> Layout:
    layout = Layout(root, dice)
    config, state = layout.home / ".claude", layout.home / ".claude.json"
    if layout.chance(0.1):
        config, state = root / "moved", root / "moved/.claude.json"
        layout.env["CLAUDE_CONFIG_DIR"] = str(config)
    # With too small a budget, Claude Code cuts the descriptions that its model gets.
    layout.env["SLASH_COMMAND_TOOL_CHAR_BUDGET"] = "1000000"
    skill_files = [f"{folder}/SKILL.md" for folder in SKILL_FOLDERS if " " not in folder]
    layout.scatter(36, [".claude/skills"] * 8 + [".agents/skills"], skill_files)
    layout.scatter(18, [".claude/commands"], COMMAND_FILES)
    layout.add(config / "skills", skill_files)
    # The oracle fails on a skill with a space in its folder's name and another name in its header.
    for spaced in (f"{layout.name()} x", f"{layout.name()}  x"):
        file = root / dice.choice(BASES) / ".claude/skills" / spaced / "SKILL.md"
        write(file, PLAIN.replace("NAME", spaced))
    names = list(layout.names)

    plugins, declared = _claude_plugins(layout, config)
    if layout.chance(0.7):
        trusted = root / dice.choice(["repo", "repo", "repo/pkg", "tree", "."])
        write(state, json.dumps({"projects": {str(trusted): {"hasTrustDialogAccepted": True}}}))

    files = [config / "settings.json"]
    for base in ("repo", "repo/pkg", "tree"):
        for name in ("settings.json", "settings.local.json"):
            if layout.chance(0.5):
                files.append(root / base / ".claude" / name)
    values = ["off", "off", "on", "name-only", "user-invocable-only"]
    for file in files:
        is_personal = file == files[0]
        settings: Json = {
            "skillOverrides": {name: dice.choice(values) for name in dice.sample(names, 6)},
            "enabledPlugins": layout.switches(plugins, 0.9 if is_personal else 0.25),
        }
        if layout.chance(0.8 if is_personal else 0.2):
            settings["extraKnownMarketplaces"] = declared
        if layout.chance(0.3):
            rule = "Skill" if layout.chance(0.1) else f"Skill({dice.choice(names)})"
            settings["permissions"] = {dice.choice(["deny", "ask"]): [rule]}
        layout.settings(file, settings)
    return layout


def _claude_plugins(layout: Layout, config: Path) -> tuple[list[str], Json]:
    """The plugins, and the marketplaces that only the settings can make known."""
    manifests = [".claude-plugin/plugin.json"]
    local, clone = layout.root / "shop", config / "plugins/marketplaces/hub"
    plugins = [f"{name}@shop" for name in layout.marketplace(local, manifests)]
    hosted = {"source": {"source": "git", "url": "https://git.invalid/hub.git"}}
    known = {"hub": hosted | {"installLocation": str(clone), "lastUpdated": TIME}}
    declared = {}
    if layout.chance(0.6):
        known["shop"] = _directory(local) | {"installLocation": str(local), "lastUpdated": TIME}
    else:
        declared["shop"] = _directory(local)
    write(config / "plugins/known_marketplaces.json", json.dumps(known))

    installed: dict[str, list[Json]] = {}
    for name in layout.marketplace(clone, manifests):
        plugins.append(f"{name}@hub")
        for version in layout.dice.sample(["1.0.0", "2.0.0"], layout.dice.choice([0, 1, 1, 2, 2])):
            folder = config / "plugins/cache/hub" / name / version
            if layout.chance(0.9):
                layout.plugin(folder, name, manifests)
            scope = layout.dice.choice(["user", "user", "project", "local"])
            record = {"scope": scope, "installPath": str(folder), "version": version}
            if scope != "user":
                project = layout.dice.choice(["repo", "repo/pkg", "tree", "elsewhere"])
                record["projectPath"] = str(layout.root / project)
            installed.setdefault(f"{name}@hub", []).append(record)
    records = {"version": 2, "plugins": installed}
    write(config / "plugins/installed_plugins.json", json.dumps(records))

    bases = [config, layout.root / "repo/.claude", layout.cwd / ".claude"]
    for number, base in enumerate(bases):
        if layout.chance(0.5):
            layout.plugin(base / f"skills/kit{number}", f"kit{number}", manifests)
            plugins.append(f"kit{number}@skills-dir")
    return plugins, declared


def for_copilot(root: Path, dice: random.Random) -> Layout:
    layout = Layout(root, dice)
    config = layout.home / ".copilot"
    if layout.chance(0.1):
        config = root / "moved"
        layout.env["COPILOT_HOME"] = str(config)
    skill_files = [f"{folder}/SKILL.md" for folder in SKILL_FOLDERS]
    places = [".github/skills", ".agents/skills", ".claude/skills"] * 2 + [".copilot/skills"]
    layout.scatter(40, places, skill_files * 4 + ["{}/inner/SKILL.md"] * 4 + ["SKILL.md"])
    layout.scatter(18, [".claude/commands"], COMMAND_FILES)
    for place in (config / "skills", root / "listed", root / "repo/vendor", root / "by-env") * 2:
        layout.add(place, skill_files)
    if layout.chance(0.3):
        layout.env["COPILOT_SKILLS_DIRS"] = f"{root}/by-env,{root}/missing"

    manifests = ["plugin.json", ".github/plugin/plugin.json", ".claude-plugin/plugin.json"]
    plugins = [f"{name}@shop" for name in layout.marketplace(root / "shop", manifests)]
    records = []
    for name in ("hub0", "hub1"):
        folder = config / "installed-plugins/hub" / name
        layout.plugin(folder, name, manifests)
        record = {"name": name, "marketplace": "hub", "installed_at": TIME}
        records.append(record | {"enabled": layout.chance(0.8), "cache_path": str(folder)})
        plugins.append(f"{name}@hub")
    state: Json = {"installedPlugins": records}
    if layout.chance(0.6):
        state["trustedFolders"] = [str(root / dice.choice(["repo", "repo/pkg", "tree", "."]))]
    elif layout.chance(0.3):
        layout.env["COPILOT_ALLOW_ALL"] = "true"
    write(config / "config.json", "// Kept by the agent.\n" + json.dumps(state))

    files = [config / "settings.json"]
    for base in ("repo", "repo/pkg", "tree"):
        for name in ("settings.json", "settings.local.json"):
            if layout.chance(0.4):
                files.append(root / base / ".github/copilot" / name)
    for file in files:
        is_personal = file == files[0]
        settings: Json = {"disabledSkills": dice.sample(layout.names, 5)}
        if layout.chance(0.6):
            settings["enabledPlugins"] = layout.switches(plugins, 0.9 if is_personal else 0.4)
        if layout.chance(0.8 if is_personal else 0.3):
            settings["extraKnownMarketplaces"] = {"shop": _directory(root / "shop")}
        if layout.chance(0.3):
            settings["skillDirectories"] = [dice.choice([str(root / "listed"), "vendor"])]
        layout.settings(file, settings)
    return layout


LAY_OUT = {"claude": for_claude, "copilot": for_copilot}
