import gzip
import json

import pytest
from alembic import command
from alembic.script import ScriptDirectory
from save_database import SAVED, contents

import skilldb
from skilldb.store import database as databases
from skilldb.store.upgrade import alembic_config, in_memory, upgrade

SCRIPTS = ScriptDirectory.from_config(alembic_config(databases.Database().core))


def test_the_revisions_build_the_declared_schema():
    migrated, declared = databases.Database(), in_memory()
    upgrade(migrated)
    assert SCRIPTS.get_current_head() == databases.REVISION
    command.check(alembic_config(migrated.core))
    # What Alembic does not compare.
    query = (
        "SELECT name, sql LIKE '%WITHOUT ROWID%', sql LIKE '%AUTOINCREMENT%',"
        " iif(sql LIKE '%VIRTUAL%', sql, '') FROM sqlite_master WHERE tbl_name != 'alembic_version'"
    )
    assert sorted(migrated.rows(query)) == sorted(declared.rows(query))


@pytest.mark.parametrize("revision", [script.revision for script in SCRIPTS.walk_revisions()])
def test_a_database_of_each_revision_opens_whole(tmp_path, revision):
    database = tmp_path / "saved.db"
    database.write_bytes(gzip.decompress((SAVED / f"{revision}.db.gz").read_bytes()))
    now = contents(database, str(tmp_path))
    then = json.loads((SAVED / f"{revision}.json").read_text())
    assert then["changes"] and then["remote_files"] and then["files"]
    for view, rows in then.items():
        assert [{key: row[key] for key in rows[0]} for row in now[view]] == rows
    with skilldb.Index(database) as index:
        assert index.db_check() == []
