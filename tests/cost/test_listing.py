"""What each agent tells its model. scripts/compare_agents.py checks the rules on the real ones."""

import json
import time
from collections import Counter

import pytest
from world import skill_text


def fill(world, count, folder=".claude/skills", length=300):
    for number in range(count):
        world.skill(f"{folder}/s{number:04}", description="d" * length)


def cost(world, agent, **options):
    (found,) = world.ask("cost", agent=agent, **options)
    return found


def listed(found):
    return Counter(skill.listed for skill in found.skills)


def test_claude_sends_every_name_and_the_descriptions_that_fit(world):
    fill(world, 100)
    found = cost(world, "claude")
    # Each bare line takes 8 of the 23,686 that the bundled skills leave, and a description 302.
    assert (found.budget, listed(found)) == (30_000, {"described": 75, "name-only": 25})
    assert found.used <= found.budget < found.needed == 6448 + 100 * 310
    assert cost(world, "claude", context_window=2_000_000).budget == 60_000

    world.write(".claude/settings.json", '{"model": "claude-sonnet-4-5"}')
    use = {"s0099": {"usageCount": 1, "lastUsedAt": time.time() * 1000}}
    world.write("~/.claude.json", json.dumps({"skillUsage": use}))
    found = cost(world, "claude")
    described = sorted(each.skill.name for each in found.skills if each.listed == "described")
    assert (found.budget, described) == (8000, ["s0000", "s0099"])
    world.env["SLASH_COMMAND_TOOL_CHAR_BUDGET"] = "50000"
    assert listed(cost(world, "claude")) == {"described": 100}


def test_claude_cuts_a_long_text_and_obeys_overrides(world):
    world.skill(".claude/skills/long", description="d" * 1537)
    world.skill(".claude/skills/bare", body="b" * 400)
    hidden = skill_text("hidden").replace("---", "---\ndisable-model-invocation: true", 1)
    world.write(".claude/skills/hidden/SKILL.md", hidden)
    world.write(".claude/settings.json", '{"skillOverrides": {"bare": "name-only"}}')
    rows = {each["name"]: each for each in world.json("cost", "--agent", "claude")[0]["skills"]}
    assert {name: (row["listed"], row["listing_tokens"]) for name, row in rows.items()} == {
        "long": ("shortened", 387),
        "bare": ("name-only", 2),
        "hidden": ("hidden", 0),
    }
    assert rows["bare"]["body_tokens"] == 100


def test_codex_sends_names_until_its_budget_is_spent(world):
    fill(world, 700, ".agents/skills")
    found = cost(world, "codex")
    assert (found.budget, found.unit, listed(found).keys()) == (
        5440,
        "tokens",
        {"name-only", "left-out"},
    )
    assert 5440 - 9 < found.used <= 5440
    world.write("~/.codex/config.toml", "[skills]\nmax_context_tokens = 99999\n")
    found = cost(world, "codex")
    assert (found.budget, listed(found)) == (10_000, {"name-only": 700})


@pytest.mark.parametrize("count, expected", [(10, "described"), (100, "shortened")])
def test_codex_can_send_descriptions(world, count, expected):
    fill(world, count, ".agents/skills")
    world.write("~/.codex/config.toml", "[features]\nomit_skill_descriptions = false\n")
    assert listed(cost(world, "codex")) == {expected: count}


def test_copilot_sends_elements_and_then_names(world):
    fill(world, 800, ".github/skills")
    # An element takes 399 characters, and a name 7 of the 5,000 for names.
    assert listed(cost(world, "copilot")) == {"described": 37, "name-only": 708, "left-out": 55}


def test_an_unknown_rule_is_said_to_be(world):
    fill(world, 2, ".cursor/skills")
    (found,) = world.json("cost")
    assert (found["agent"], found["budget"], found["checked_against"]) == ("cursor", None, None)
    assert found["used"] > 600 and "used" in found["estimates"]


def test_why_doctor_and_ci_tell_of_a_cut(world):
    fill(world, 100)
    assert world.ask("why", "s0000", agent="claude").listed is None
    shown = world.run("why", "s0099", "--agent", "claude").stdout
    assert "gets only the name" in shown and "skillListingBudgetFraction" in shown
    over = [each.cause for each in world.ask("doctor") if each.code == "over-budget"]
    assert [cause.partition("'")[0] for cause in over] == ["claude", "copilot"]
    tokens = cost(world, "claude").tokens
    world.run("cost", "--agent", "claude", "--max-tokens", tokens)
    world.run("cost", "--agent", "claude", "--max-tokens", tokens - 1, status=1)

    world.write(".claude/settings.json", '{"skillListingBudgetFraction": 0.02}')
    assert world.ask("why", "s0099", agent="claude").listed is None
