"""A skill that is no longer on the disk, as git or the log last had it."""

import os

from skilldb import limits
from skilldb.audit.provenance.facts import SkillFacts
from skilldb.changes.git_history import Lifeline
from skilldb.changes.log import lifelines_named
from skilldb.changes.vanished import record_vanished
from skilldb.fs.reading import sha256
from skilldb.lookup.read_skill import encode_text
from skilldb.model.layout import SINGLE_FILE, is_skill_file, location, name_by_path
from skilldb.model.skill import REMOVED, GivenText, Skill, SkillFile
from skilldb.model.source import Source
from skilldb.parse.header import parse
from skilldb.store import history as stored


def removed_skill(facts: SkillFacts, asked: str) -> tuple[Skill, Lifeline | None] | None:
    """The last skill that had this name or path, with its history in git if it has one."""
    answer, database = facts.answer, facts.database
    path = answer.context.typed_path(asked)
    paths = (path, location(path, ""))
    record_vanished(database, answer.context, answer.repository)
    if answer.repository:
        history = facts.history(answer.repository)
        lifelines = [history.by_path[each] for each in paths if each in history.by_path]
        lifelines = lifelines or lifelines_named(history, asked, answer)
        gone = [each for each in lifelines if not os.path.lexists(history.absolute(each.path))]
        if gone:
            lifeline = max(reversed(gone), key=lambda each: each.last_commit.at)
            contents = history.contents(
                [lifeline.blob] if lifeline.blob else [], limits.SKILL_BYTES
            )
            data = next((data for _, data in contents), b"")
            digest = sha256(data) if data else None
            return _skill(history.absolute(lifeline.path), data, digest), lifeline

    scope = (answer.repository, {source.path for source in answer.sources})
    for row in stored.log(database, scope, os.path.basename(asked)):
        file = location(row.source, row.folder)
        if row.event == "removed" and row.file is None and not os.path.lexists(file):
            text = stored.whole_text(database, row.previous_sha256) or ""
            return _skill(file, text.encode(), row.previous_sha256), None
    return None


def _skill(path: str, data: bytes, digest: str | None) -> Skill:
    parsed = parse(data)
    parent, name = os.path.split(os.path.dirname(path) if is_skill_file(path) else path)
    folder = name if is_skill_file(path) else SINGLE_FILE + name
    file = SkillFile(folder, parsed.name, parsed.description, digest, 0, 0)
    text = GivenText(encode_text(parsed.metadata, parsed.head, parsed.body))
    source = Source("project", parent, parent)
    name = parsed.name or name_by_path(path)
    return Skill(name, parsed.description or "", path, (), file, source, text).replace(
        status=REMOVED
    )
