"""Save a small database at the current revision, with what it holds, for the upgrade tests."""

import gzip
import json
import shutil
import tempfile
from pathlib import Path

from skill_server import SkillServer

import skilldb
from skilldb.store.database import REVISION
from skilldb.store.views import VIEWS

SAVED = Path(__file__).resolve().parent.parent / "tests/store/databases"
EXAMPLE = SAVED.parents[2] / "docs/example"


def contents(database: Path, empty_folder: str) -> dict[str, list[dict]]:
    """Every stable view, asked from a folder that has no skills."""
    with skilldb.Index(database, env={"HOME": empty_folder}, no_home=True) as index:
        tables = {name: index.sql(f"SELECT * FROM {name}", empty_folder) for name in VIEWS}
    return {
        name: [dict(zip(columns, row, strict=True)) for row in rows]
        for name, (columns, rows) in tables.items()
    }


def main() -> None:
    server = SkillServer()
    server.publish({"remote": {"SKILL.md": b"---\nname: remote\ndescription: Far away\n---\n"}})
    with tempfile.TemporaryDirectory() as home:
        repo, database = Path(shutil.copytree(EXAMPLE, f"{home}/shop")), Path(home, "index.db")
        (repo / ".git").mkdir()
        (repo / ".zeroxzero/config.yaml").write_text(f"skills:\n  urls: [{server.url}]\n")
        with skilldb.Index(database, env={"HOME": home}) as index:
            index.scan(repo, all=True)
            (repo / ".zeroxzero/skills/review/SKILL.md").write_text("---\nname: review\n---\n")
            shutil.rmtree(repo / ".zeroxzero/skills/release-notes")
            index.search("deploy", repo)
        (SAVED / f"{REVISION}.json").write_text(
            json.dumps(contents(database, home), indent=1) + "\n"
        )
        (SAVED / f"{REVISION}.db.gz").write_bytes(gzip.compress(database.read_bytes(), mtime=0))


if __name__ == "__main__":
    main()
