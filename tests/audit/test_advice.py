"""Advice is a promise: carry out what `why` says, and the skill loads at no other's cost."""

import json
import os
import random
import re
import shutil
import tomllib
from pathlib import Path

import pytest
import yaml
from world import World, skill_text

from skilldb import agents
from skilldb.parse.mend import mend

LAYOUTS = int(os.environ.get("SKILLDB_LAYOUTS", "280"))
FOLDERS = [agents.named(name).skills_folder for name in agents.NAMES]
MARK = "The one that is looked for.\n"
HEADERS = [
    *["name: x\ndescription: Text\n"] * 8,
    "name: x\ndescription: Use when: asked\n",
    "name: x\ndescription: `make` it\n",
    "Name: x\nDescription: Text\n",
    "description: Text\n",
    "name: x\ndescription: Text\nversion: 1\nversion: 2\n",
    "name: x\ndescription: Text\nargument-hint: [a] [b]\n",
]


def carry_out(step, where):
    """Do what one step says. `where` has the folder and the name to ask with afterwards."""
    path, target = Path(step.path), Path(step.target)
    if step.action in ("move", "copy"):
        assert not os.path.lexists(target), f"{step} would overwrite"
        target.parent.mkdir(parents=True, exist_ok=True)
        if step.action == "move":
            path.rename(target)
        else:
            (shutil.copytree if path.is_dir() else shutil.copyfile)(path, target)
    elif step.action == "link":
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(target)
    elif step.action == "unlink":
        assert path.is_symlink(), f"{step} would delete a real file"
        path.unlink()
    elif step.action == "mend":
        path.write_bytes(mend(path.read_bytes()))
    elif step.action == "header":
        edit_header(path, step.key[0], step.value)
    elif step.action in ("set", "add", "drop"):
        edit_config(path, step)
    elif step.action == "work-in":
        where["cwd"] = path
    elif step.action == "ask-for":
        where["name"] = step.value
    else:
        pytest.fail(f"no program can carry out {step}")


def edit_header(file, key, value):
    text = re.sub(rf"(?mi)^{key}:.*\n", "", file.read_text())
    entry = "" if value is None else f"{key}: {json.dumps(value)}\n"
    file.write_text(text.replace("---\n", f"---\n{entry}", 1))


def edit_config(file, step):
    text = file.read_text() if file.exists() else "{}"
    tree = tomllib.loads(text) if file.suffix == ".toml" else yaml.safe_load(text)
    parent = tree
    for part in step.key[:-1]:
        if isinstance(parent, list) and isinstance(part, str):
            parent = next(each for each in parent if each["name"] == part)
        else:
            parent = parent[part] if isinstance(parent, list) else parent.setdefault(part, {})
    last = step.key[-1]
    if step.action == "set":
        parent[last] = step.value
    elif step.action == "add":
        parent.setdefault(last, []).append(step.value)
    else:
        parent[last].remove(step.value)
    file.parent.mkdir(parents=True, exist_ok=True)
    if file.suffix == ".toml":
        file.write_text("".join(f"{key} = {as_toml(value)}\n" for key, value in tree.items()))
    else:
        file.write_text(json.dumps(tree))


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {as_toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(as_toml, value)) + "]"
    return json.dumps(value)


class Layout:
    """Healthy skills, and one called x that a random slip keeps from an agent."""

    def __init__(self, world, agent, rng):
        self.world, self.agent, self.rng = world, agent, rng
        self.own = agents.named(agent).skills_folder
        self.text = f"---\n{rng.choice(HEADERS)}---\n{MARK}"
        self.by_path = rng.random() < 0.5
        for number in range(rng.randrange(4)):
            folder = rng.choice(["", "~/"]) + rng.choice([self.own, *FOLDERS])
            world.skill(f"{folder}/{rng.choice(['x-2', f'other{number}'])}", body=f"{number}\n")
        if rng.random() < 0.5:
            world.write(
                "~/.gemini/trustedFolders.json", json.dumps({str(world.repo): "TRUST_FOLDER"})
            )
        slips = [name for name in dir(self) if name.startswith(("slip_", f"{agent}_"))]
        self.slip = rng.choice(slips)
        self.file = getattr(self, self.slip)()

    def put(self, path):
        return self.world.write(path, self.text)

    def plain(self, path):
        """For a slip in a setting: with a broken header too, it would take a second round."""
        return self.world.write(path, skill_text("x", MARK))

    def slip_header(self):
        return self.put(f"{self.own}/x/SKILL.md")

    def slip_other_agents_folder(self):
        home = self.rng.choice(["", "~/"])
        return self.put(f"{home}{self.rng.choice(FOLDERS)}/x/SKILL.md")

    def slip_no_source(self):
        return self.put("skills/x/SKILL.md")

    def slip_file_name(self):
        return self.put(
            f"{self.own}/x/{self.rng.choice(['skill.md', 'SKILL.md.txt', 'Skills.md'])}"
        )

    def slip_loose_file(self):
        return self.put(f"{self.own}/x.md")

    def slip_depth(self):
        between = self.rng.choice(["group", "node_modules", "1/2/3/4/5/6/7/8/9/10", ".old"])
        return self.put(f"{self.own}/{between}/x/SKILL.md")

    def slip_doubled_folder(self):
        self.world.write(f"{self.own}/x/x/notes.txt", "Notes\n")
        return self.put(f"{self.own}/x/x/SKILL.md")

    def slip_dangling_link(self):
        self.world.link(f"{self.own}/x", "../../gone/x")
        return self.put("skills/x/SKILL.md")

    def slip_package(self):
        return self.put(f"pkg/{self.own}/x/SKILL.md")

    def slip_folder_name(self):
        return self.plain(f"{self.own}/use-x/SKILL.md")

    def slip_linked_file(self):
        real = self.plain("docs/x/SKILL.md")
        self.world.link(f"{self.own}/x/SKILL.md", real)
        return self.world.path(f"{self.own}/x/SKILL.md")

    def slip_two_links_to_one_folder(self):
        self.plain("shared/x/SKILL.md")
        parent = os.path.dirname(self.own)
        self.by_path = True
        for name in ("skill", "skills"):
            self.world.link(f"{parent}/{name}/x", self.world.path("shared/x"))
        return self.world.path(f"{parent}/skill/x/SKILL.md")

    def slip_shadowed(self):
        places = [f"{self.own}/x", f"{self.rng.choice(['~/', ''])}{self.rng.choice(FOLDERS)}/x"]
        self.rng.shuffle(places)
        self.world.skill(places[0], body="The rival.\n")
        self.by_path = True
        return self.plain(f"{places[1]}/SKILL.md")

    def slip_bundled_copy(self):
        self.world.skill(f"{self.own}/x", body="The rival.\n")
        self.by_path = True
        return self.plain(f"{self.own}/pack/.cursor/skills/x/SKILL.md")

    def claude_override(self):
        file = self.rng.choice(["~/.claude/settings.json", ".claude/settings.local.json"])
        self.world.write(file, '{"skillOverrides": {"x": "off"}}')
        return self.plain(f"{self.own}/x/SKILL.md")

    def claude_paths(self):
        return self.world.write(f"{self.own}/x/SKILL.md", f"---\npaths: src/**\n---\n{MARK}")

    def claude_reserved_name(self):
        self.by_path = True
        return self.plain(f"{self.own}/{self.rng.choice(['synced', 'a<b', 'a  b'])}/SKILL.md")

    def claude_plugin(self):
        world, is_listed = self.world, self.rng.random() < 0.5
        world.skill("market/skills/listed")
        paths = ["./skills/listed", *["./skills/x"] * is_listed]
        entry = {"name": "kit", "source": "./", "strict": False, "skills": paths}
        catalogue = {"name": "m", "owner": {"name": "o"}, "plugins": [entry]}
        world.write("market/.claude-plugin/marketplace.json", json.dumps(catalogue))
        declared = {"m": {"source": {"source": "directory", "path": "./market"}}}
        switches = self.rng.choice([{}, {"kit@m": False}]) if is_listed else {"kit@m": True}
        settings = {"extraKnownMarketplaces": declared, "enabledPlugins": switches}
        world.write(".claude/settings.json", json.dumps(settings))
        return self.plain("market/skills/x/SKILL.md")

    def codex_rule(self):
        self.world.write("~/.codex/config.toml", '[[skills.config]]\nname = "x"\nenabled = false\n')
        return self.plain(f"{self.own}/x/SKILL.md")

    def codex_products(self):
        self.world.write(f"{self.own}/x/agents/openai.yaml", "policy:\n  products: [chatgpt]\n")
        return self.plain(f"{self.own}/x/SKILL.md")

    def copilot_disabled(self):
        self.world.write("~/.copilot/settings.json", '{"disabledSkills": ["x", "y"]}')
        return self.plain(f"{self.own}/x/SKILL.md")

    def copilot_name(self):
        self.by_path = True
        return self.world.skill(f"{self.own}/x", "x (new)", body=MARK)

    def cursor_rule(self):
        text = f"---\ndescription: Text\nalwaysApply: true\n---\n{MARK}"
        return self.world.write(f"{self.own}/x/SKILL.md", text)

    def gemini_disabled(self):
        setting = self.rng.choice([{"disabled": ["X"]}, {"enabled": False}])
        self.world.write("~/.gemini/settings.json", json.dumps({"skills": setting}))
        return self.plain("~/.gemini/skills/x/SKILL.md")

    def opencode_replaced_list(self):
        self.world.write("~/.config/opencode/opencode.json", '{"skills": {"paths": ["~/mine"]}}')
        self.world.write("opencode.json", '{"skills": {"paths": []}}')
        return self.plain("~/mine/x/SKILL.md")


def bodies_in_effect(index, cwd):
    """For each agent, the bodies of its skills."""
    found = set()
    for row in index.agents(cwd):
        for agent, skills in row.agents.items():
            found |= {(agent, skill.content) for skill in skills if skill.status == "active"}
    return found


def bodies_on_disk(world):
    files = [*world.repo.rglob("*.*"), *world.home.rglob("*.md")]
    texts = [f.read_text() for f in files if ".md" in f.name and f.is_file()]
    return {text.rpartition("---\n")[2] for text in texts}


@pytest.mark.parametrize("agent", agents.NAMES)
def test_the_advice_makes_the_skill_load(tmp_path, agent):
    carried_out = 0
    for seed in range(-(-LAYOUTS // len(agents.NAMES))):
        (tmp_path / str(seed)).mkdir()
        world = World(tmp_path / str(seed))
        rng = random.Random(f"{agent} {seed}")
        layout = Layout(world, agent, rng)
        is_chosen = agent == "0x0" or rng.random() < 0.5
        with world.index(db=tmp_path / "index.db", agent=agent if is_chosen else None) as index:
            before, on_disk = bodies_in_effect(index, world.repo), bodies_on_disk(world)
            answer = index.why(layout.file if layout.by_path else "x", world.repo).agents[agent]
            about = f"seed {seed}, {layout.slip}: {answer.cause}; {answer.steps}"
            assert answer.in_effect or answer.steps, about

            where = {"cwd": world.repo, "name": None}
            for step in answer.steps:
                carry_out(step, where)
            carried_out += bool(answer.steps)
            with world.index(db=tmp_path / "index.db", agent=agent) as own:
                loaded = [s.name for s in own.list(where["cwd"]) if s.content == MARK]
            assert loaded and where["name"] in (None, *loaded), about
            assert bodies_in_effect(index, world.repo) >= before, about
            assert bodies_on_disk(world) >= on_disk, about
    assert carried_out > LAYOUTS / len(agents.NAMES) / 4


@pytest.mark.parametrize("folder", [".claude/skills/x/x", "skills/x"])
def test_the_skill_keeps_its_name_where_only_a_slip_is_in_the_way(world, folder):
    world.skill(folder)
    if folder == "skills/x":
        world.link(".claude/skills/x", "../../gone/x")
    for step in world.ask("why", "x", agent="claude").steps:
        carry_out(step, {})
    assert world.names(agent="claude") == ["x"]


@pytest.mark.parametrize("asked", ["x", ".claude/skills/x"])
def test_a_dangling_link_is_the_cause_if_nothing_else_has_the_name(world, asked):
    world.link(".claude/skills/x", "../../gone/x")
    answer = world.ask("why", asked, agent="claude")
    assert (answer.cause, [s.action for s in answer.steps]) == (
        "the link leads nowhere",
        ["by-hand"],
    )


def test_a_dangling_skills_folder_is_removed_first(world):
    world.skill(".agents/skills/x")
    world.link(".claude/skills", "../gone")
    for step in world.ask("why", "x", agent="claude").steps:
        carry_out(step, {})
    assert world.names(agent="claude") == ["x"]


def test_the_advice_for_two_agents_on_a_doubled_folder_can_both_be_followed(world):
    world.skill(".claude/skills/x/x")
    answers = world.ask("why", "x").agents
    for step in dict.fromkeys([*answers["claude"].steps, *answers["codex"].steps]):
        carry_out(step, {})
    assert world.names(agent="claude") == world.names(agent="codex") == ["x"]


def test_a_file_that_is_linked_under_another_name_needs_no_second_link(world):
    world.skill(".claude/skills/x/x")
    world.link(".claude/skills/x-2", "x/x")
    steps = world.ask("why", "x", agent="claude").steps
    assert [(step.action, step.value) for step in steps] == [("ask-for", "x-2")]


def test_a_skill_that_would_lose_once_the_folder_is_trusted_also_gets_a_name(world):
    loser = world.skill(".gemini/skills/x", body=MARK)
    world.skill(".agents/skills/x")
    for step in world.ask("why", loser, agent="gemini").steps:
        carry_out(step, {})
    assert world.names(agent="gemini") == ["x", "x-2"]


@pytest.mark.parametrize("folder", [".gemini/skills/x", "skills/x"])
@pytest.mark.parametrize(("body", "names"), [("Mine\n", ["x", "y", "y-2"]), ("Ours\n", ["x", "y"])])
def test_trusting_a_folder_costs_no_personal_skill(world, folder, body, names):
    world.skill(folder)
    world.skill(".gemini/skills/y", body="Ours\n")
    world.skill("~/.gemini/skills/y", body=body)
    for step in world.ask("why", "x", agent="gemini").steps:
        carry_out(step, {})
    assert world.names(agent="gemini") == names


def test_two_skills_are_not_given_one_new_name(world):
    world.skill(".gemini/skills/x")
    for folder in (".gemini", ".agents", "~/.gemini"):
        world.skill(f"{folder}/skills/y", body=folder)
    for step in world.ask("why", "x", agent="gemini").steps:
        carry_out(step, {})
    assert world.names(agent="gemini") == ["x", "y", "y-2", "y-3"]


def test_no_skill_elsewhere_is_renamed_through_a_link(world):
    world.skill(".gemini/skills/x")
    world.skill("~/.gemini/skills/y", body="Mine\n")
    world.link(".gemini/skills/y", world.skill("~/.codex/skills/y").parent)
    steps = world.ask("why", "x", agent="gemini").steps
    assert [step.action for step in steps] == ["set", "by-hand"]
