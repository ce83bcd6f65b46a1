"""What the HTML report shows of one machine: its inventory, `doctor`'s findings, and copies."""

import os

from skilldb import diskpath
from skilldb.audit.doctor.checkup import doctor
from skilldb.audit.provenance.copies import families
from skilldb.audit.provenance.facts import SkillFacts
from skilldb.errors import ConfigError
from skilldb.export.gathering import Gathered
from skilldb.export.inventory import HOME
from skilldb.lookup.query import Query
from skilldb.model.problems import Problem, bad_config, without_quotation
from skilldb.report.page import Finding, Kin, Report, render
from skilldb.store.database import Database


def html_text(database: Database, query: Query, gathered: Gathered) -> str:
    inventory = gathered.inventory
    problems: list[Problem] = []
    for project in gathered.projects or [query.context.home]:
        is_repository = os.path.exists(diskpath.join(project, ".git")) and not query.context.dirs
        try:
            problems += doctor(query.offline().where(cwd=project), is_repository)
        except ConfigError as error:
            problems.append(bad_config(error))
    findings = [
        Finding("unseen", each["code"], each["path"], each["cause"]) for each in inventory.unseen
    ]
    told = {(each.code, each.place) for each in findings}
    for each in map(without_quotation, dict.fromkeys(problems)):
        if (each.code, each.path) not in told:
            findings.append(
                Finding(each.severity, each.code, each.where, f"{each.cause}; {each.fix}")
            )

    scopes = ", ".join(
        dict.fromkeys("the home" if s.startswith(HOME) else s for s in inventory.scopes)
    )
    own = (inventory.skills, inventory.costs, findings, _families(database, gathered))
    return render(Report(inventory.machine, f"Covers {scopes}", inventory.time, *own))


def _families(database: Database, gathered: Gathered) -> list[Kin]:
    if gathered.answer is None:
        return []
    positions = {skill.real: position for position, skill in enumerate(gathered.skills)}
    facts = SkillFacts(database, gathered.answer, gathered.skills)
    found = []
    for kind, copies in families(facts, wanted=None, patch=False):
        found.append(Kin(kind, [(positions[each.skill.real], each.similarity) for each in copies]))
    return found
