"""What changed since the last scan of the same scope."""

import json

from skilldb.audit import inventory
from skilldb.audit.differences import Difference, compare
from skilldb.audit.elsewhere import record_vanished
from skilldb.audit.manifest import Manifest, add_winners, carry_unseen, item_of
from skilldb.lookup.survey import survey
from skilldb.lookup.view import Asker, new_disk
from skilldb.problems import Problem
from skilldb.store import inventories
from skilldb.store.database import Database


def current_manifest(
    database: Database, asker: Asker, whole_repository: bool
) -> tuple[Manifest, list[Problem]]:
    found = survey(database, asker, whole_repository)
    repository = found.disk.worktree(asker.context.cwd)
    skills, unreadable = inventory.take(database, found.files, repository, asker.context.rehash)
    items = {key: item_of(skill, files) for key, (skill, files) in skills.items()}
    configs = {file: keys for file, keys in found.disk.configs.items() if keys}
    manifest = Manifest(items, {}, configs)
    add_winners(manifest.winners, asker.agent, found.rulings)
    return manifest, list(dict.fromkeys([*found.problems, *unreadable]))


def scan(asker: Asker, whole_repository: bool, rehash: bool) -> list[Difference]:
    context = asker.context._replace(rehash=rehash)

    def work(database: Database) -> tuple[list[Difference], list[Problem]]:
        folder = new_disk(database, context).worktree(context.cwd) if whole_repository else None
        scope = json.dumps(
            [asker.agent.name, folder or context.cwd, whole_repository, context.no_home]
        )
        record_vanished(database, context, folder)
        while True:
            at, stored = inventories.baseline(database, scope) or (None, None)
            new, problems = current_manifest(
                database, asker._replace(context=context), whole_repository
            )
            old = Manifest.loads(stored) if stored else Manifest({}, {}, new.configs)
            carry_unseen(old, new, problems)
            if stored and new == old:
                return [], problems
            if inventories.replace_baseline(database, scope, at, new.dumps()):
                return compare(old, new), problems

    differences, problems = asker.session.audit(work)
    asker.warn(problems)
    return differences
