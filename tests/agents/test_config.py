import json

import pytest
from world import ROOT

from skilldb import SkilldbError, limits

CONFIG = ".zeroxzero/config.yaml"


def test_each_layer_replaces_the_list_of_the_one_before(world):
    world.env["ZEROXZERO_CONFIG"] = str(world.path("named/config.yaml"))
    layers = ["~/.config/0x0", "named", ".0x0", "pkg/.0x0", "pkg/.zeroxzero", ".zeroxzero"]
    for number, layer in enumerate([*layers, "~/.zeroxzero"]):
        world.skill(f"pkg/p{number}/s{number}")
        world.config(layer, paths=[f"p{number}"])
        assert world.names(cwd="pkg") == [f"s{number}"]
    world.env["ZEROXZERO_CONFIG_CONTENT"] = json.dumps({"skills": {"paths": []}})
    assert world.names(cwd="pkg") == []


@pytest.mark.parametrize(
    "typed",
    [
        b"skills:\n  paths: ./team/",
        "skills:\r\n  paths: [team]\r\n".encode("utf-16"),
        b"\xef\xbb\xbf---\nskills:\n  paths:\n  -\n  - team # ours\n",
        b"key: {env:UNSET}\nother: {file:missing}\nskills:\n  paths: [{env:START}am]\n",
        b"skills:\n  paths:\n    - {file:where.txt}\n",
        b"base: &base {paths: [team]}\nskills:\n  <<: *base\n",
    ],
)
def test_ways_to_write_one_path(world, typed):
    world.skill("team/a")
    world.write(".zeroxzero/where.txt", " team\n")
    world.env["START"] = "te"
    world.write(CONFIG, typed)
    assert (world.names(), world.warnings) == (["a"], [])


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("a: 1\nskills:\n  paths: [a\n", "config.yaml:3: not valid YAML"),
        ("skills:\n\tpaths: [a]\n", "config.yaml:2: YAML is indented with spaces"),
        ("skills:\n  paths: [{a: b}]\n", "config.yaml:2: skills.paths must be a list of text"),
        ("skills:\n  paths: ['{file:gone}']\n", "config.yaml:2: {file:gone} cannot be read"),
        ("permission:\n  skill: maybe\n", "config.yaml:2: permission.skill takes"),
        ("skills:\xa0\n  paths: [a]\n", "no-break space"),
        ("```yaml\nskills:\n```\n", "Markdown"),
        ("just words", "config.yaml:1: the file must hold keys"),
        ("#" * (limits.CONFIG_BYTES + 1), "limit of 4 MiB"),
    ],
    ids=range(9),
)
def test_a_broken_file_is_an_error_with_its_line(world, typed, message):
    world.write(CONFIG, typed)
    with pytest.raises(SkilldbError) as error:
        world.names()
    assert message in str(error.value)


@pytest.mark.parametrize(
    "typed",
    [
        "Skills:\n  paths: [a]",
        "skills.paths: [a]",
        "skills:\n  path: [a]",
        "skills:\npaths: [a]",
        "permission: deny",
    ],
)
def test_a_near_miss_warns(world, typed):
    world.write(CONFIG, typed)
    assert (world.names(), world.codes) == ([], ["near-miss-key"])


def test_other_keys_and_expansions_are_never_stored_or_shown(world):
    world.env["TOKEN"] = "expanded-secret"
    world.write(
        CONFIG,
        "api: typed-secret\nskills: {paths: ['{env:TOKEN}'], urls: ['http://x/{env:TOKEN}']}",
    )
    result = world.run("list")
    assert "'{env:TOKEN}' is not a folder" in result.stderr
    assert "may not hold a placeholder" in result.stderr
    assert "-secret" not in result.stderr + world.run("why", "a", status=1).stdout
    assert b"-secret" not in world.db.read_bytes()


def test_permission_rules_merge_and_the_last_match_wins(world):
    for name in ("a", "internal-x", "internal-y", "odd[1]"):
        world.skill(f"{ROOT}/{name}")
    world.write("~/.config/0x0/config.yaml", 'permission: {skill: {"*": ask, "internal-*": deny}}')
    world.write(CONFIG, 'permission: {skill: {"internal-y": allow, "odd[?]": deny}}')
    assert [s.permission for s in world.ask("list")] == ["ask", "deny", "allow", "deny"]
    world.write(CONFIG, "permission: {skill: allow}")
    assert {s.permission for s in world.ask("list")} == {"allow"}


def test_an_unset_variable_is_empty_and_says_so(world):
    world.skill("deep/a")
    world.config(paths=["{env:UNSET}"])
    assert (world.names(), world.codes) == (["a"], ["empty-path"])
