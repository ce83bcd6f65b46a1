import json
import re
import shlex
import subprocess
import sys
import tomllib

import pytest
import yaml
from doc_examples import DOCS, shop
from gen_docs import commands, pages, regenerated

MARKDOWN = [page for page in pages() if page.suffix == ".md"]


def blocks(language):
    pattern = rf"(?s)```{language}\n(.*?)```"
    return [block for page in MARKDOWN for block in re.findall(pattern, page.read_text())]


@pytest.mark.parametrize("page", pages(), ids=lambda page: page.name)
def test_pages_and_their_examples_are_current(page):
    # Spacing depends on the length of the scratch path, and on the version of click.
    assert regenerated(page).split() == page.read_text().split(), "run scripts/gen_docs.py"


@pytest.mark.parametrize("code", blocks("python"), ids=lambda code: code[:20])
def test_python_examples_run(code):
    with shop() as place:
        done = subprocess.run([sys.executable, "-c", code], cwd=place.repo, env=place.env)
    assert done.returncode == 0


def test_sql_examples_find_something():
    with shop() as place:
        place.run("mkdir ~/.zeroxzero && cp -R .claude/skills ~/.zeroxzero && skilldb scan")
        for query in blocks("sql"):
            assert json.loads(place.run(f"skilldb -q sql --json {shlex.quote(query)}"))


def test_config_examples_parse():
    for language, load in (("yaml", yaml.safe_load), ("json", json.loads), ("toml", tomllib.loads)):
        assert all(map(load, blocks(language))) and blocks(language)


def test_every_command_has_an_example_that_runs():
    with shop() as place:
        place.run("skilldb lock")
        for context in commands():
            example = re.search(r"Example:\s+(skilldb .*)", context.get_help())[1]
            if context.info_name not in ("watch", "mcp"):  # They never end, and have own tests.
                assert place.run(f"({example}) > /dev/null 2>&1; echo $?") == "0\n", example


@pytest.mark.parametrize("page", MARKDOWN, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text())
    targets = re.findall(r"\]\(([^)#:]+)[)#]", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_command_runs_on_the_example(world):
    arguments = re.search(r"bin/skilldb (.*)", blocks("sh")[0])[1].split()
    assert "release-notes" in world.run(*arguments, cwd=DOCS.parent).stdout
