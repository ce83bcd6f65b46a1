import json
from typing import get_args

import pytest
from sarif_pydantic import Sarif
from world import ROOT

from skilldb.changes.differences import DifferenceKind
from skilldb.cli.annotation import Annotation
from skilldb.cli.sarif import sarif_report
from skilldb.model.problems import CATALOG

TEXTS = ("shortDescription", "fullDescription", "help")


def run_of(annotations):
    report = sarif_report(annotations)
    Sarif.model_validate(report)
    return report["runs"][0]


def test_every_rule_has_the_texts_that_github_requires():
    ids = {*CATALOG, *get_args(DifferenceKind)}
    run = run_of([Annotation(each, "error", "a/SKILL.md", 1, "Text") for each in ids])
    rules = run["tool"]["driver"]["rules"]
    assert [rule["id"] for rule in rules] == sorted(ids)
    for rule in rules:
        for key in TEXTS:
            text = rule[key]["text"]
            # GitHub has documented both 1,000 and 1,024 as the limit.
            assert 5 < len(text) <= 1000 and "{" not in text, rule
            assert "(see the result)" not in text, f"word {rule['id']} in cli/sarif_rules.py"


@pytest.mark.parametrize("warnings, left_out", [(4998, 0), (4999, 1), (5010, 12)])
def test_the_most_severe_results_are_kept(warnings, left_out):
    annotations = [Annotation("added", "note", "note", 1, "Text")]
    annotations += [Annotation("tie", "warning", f"w{n}", 1, "Text") for n in range(warnings)]
    annotations += [Annotation("no-name", "error", "error", 1, "Text")]
    run = run_of(annotations)
    places = [result["locations"][0]["physicalLocation"] for result in run["results"]]
    uris = [place["artifactLocation"]["uri"] for place in places]
    assert (len(uris), uris[:3], "note" in uris) == (5000, ["error", "w0", "w1"], not left_out)
    if left_out:
        [notification] = run["invocations"][0]["toolExecutionNotifications"]
        assert f" {left_out} of {5000 + left_out:,} " in notification["message"]["text"]
        assert run["properties"] == {"resultsLeftOut": left_out}
    else:
        assert set(run) == {"tool", "results"}


def test_commands_describe_the_rule_of_each_result(world):
    world.commit()
    world.skill(f"{ROOT}/a", "other")
    world.commit()
    for command in ("doctor", "diff HEAD~1"):
        [run] = json.loads(world.run(*command.split(), "--format", "sarif").stdout)["runs"]
        rules = {rule["id"]: rule for rule in run["tool"]["driver"]["rules"]}
        assert run["results"]
        assert all(rules[result["ruleId"]][key] for result in run["results"] for key in TEXTS)
