import random
from xml.etree import ElementTree

import pytest
from world import ROOT

SKILLS = {
    "deploy": ("Ship a release", "Run it."),
    "deploy-helper": ("Deploy, deploy and deploy again", "deploy " * 20),
    "native": ("Profile C++ programs", "Use perf."),
    "managed": ("Profile C# programs", "Use dotnet."),
    "plain": ("Profile C programs", "Use gprof."),
    "minutes": ("会議の議事録を要約する", "本文。"),
    "cluster": ("Operate Kubernetes clusters", "Intro.\nSet isHnsEnabled before you start.\n"),
    "internal": ("Operate secret Kubernetes clusters", ""),
}


@pytest.fixture(autouse=True)
def collection(world):
    for name, (description, body) in SKILLS.items():
        world.skill(f"{ROOT}/{name}", description=f"'{description}'", body=body)
    world.write(".zeroxzero/config.yaml", "permission: {skill: {internal: deny}}")


def found(world, query):
    return [hit.skill.name for hit in world.ask("search", query)]


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("deploy", "deploy"),
        ("Deploy Helper", "deploy-helper"),
        ("how do I profile my C++ code?", "native"),
        ("c#", "managed"),
        ("\uff23\uff0b\uff0b", "native"),
        ("議事録", "minutes"),
        ("録", "minutes"),
        ("kuber", "cluster"),
        ("kuberentes", "cluster"),
        ("shipping releases", "deploy"),
        ('"secret" AND (ishnsenabled', "cluster"),
    ],
)
def test_what_people_type(world, query, first):
    assert found(world, query)[0] == first


@pytest.mark.parametrize(
    "query", ["", '"', '""', "*", "NEAR(", "zz:yy", "\0", "\udcff", "\u0301", "zz " * 5000]
)
def test_no_query_is_syntax(world, query):
    assert (found(world, query), world.warnings) == ([], [])


def test_only_current_and_allowed_skills_are_found(world):
    (hit,) = world.json("search", "ishnsenabled")
    assert hit["snippet"] == "Set isHnsEnabled before you start."
    assert found(world, "internal secret") == []
    world.skill(f"{ROOT}/cluster", body="Zebras.")
    assert (found(world, "ishnsenabled"), found(world, "zebra")) == ([], ["cluster"])


def test_the_prompt_is_well_formed_within_any_budget_and_accounts_for_every_skill(world):
    dice = random.Random(1)
    for number in range(12):
        text = "".join(
            dice.choices(["</skill>", "&", "word ", "\\e", "é"], k=dice.randrange(1, 150))
        )
        world.skill(f"{ROOT}/x{number}", description=f'"{text}"')
    whole = world.ask("prompt")
    assert "internal" not in whole.included and not whole.shortened + whole.omitted
    full = {e[0].text: e[1].text for e in ElementTree.fromstring(whole.text)}
    for budget in [
        39,
        len(whole.text),
        len(whole.text) - 1,
        *dice.sample(range(40, len(whole.text)), 25),
    ]:
        prompt = world.ask("prompt", budget=budget)
        shown = {e[0].text: e[1].text for e in ElementTree.fromstring(prompt.text)}
        assert len(prompt.text) <= budget
        assert (list(shown), prompt.included + prompt.omitted) == (prompt.included, whole.included)
        assert prompt.shortened == [name for name in shown if shown[name] != full[name]]


def test_the_prompt_puts_relevant_skills_first_and_reports_the_rest(world):
    result = world.run("prompt", "--budget", "450", "--for", "kubernetes")
    assert ElementTree.fromstring(result.stdout)[0][0].text == "cluster"
    assert "left out" in result.stderr and "plain" in result.stderr
    world.run("prompt", "--budget", "5", status=2)


def test_a_long_task_is_searched_by_its_most_telling_words(world):
    filler = " ".join(f"profile programs filler{number}" for number in range(40))
    assert (
        found(world, f"{filler} and then operate Kubernetes clusters" + " kubernetes" * 60)[0]
        == "cluster"
    )


def test_a_long_word_finds_the_words_that_it_begins(world):
    world.skill(f"{ROOT}/tuning", description="Tune PostgreSQL")
    world.skill(f"{ROOT}/backup", description="Back up", body="It also does postgres. " + "x " * 99)
    assert found(world, "postgres")[0] == "tuning"


def test_a_long_word_is_no_misspelling_of_its_first_half(world):
    world.skill(f"{ROOT}/art", description="Powerful deployment posters")
    assert world.ask("search", "powerpoint") == []
    assert len(world.ask("search", "powerfull")) == 1
