import uuid

import postgres_server
import pytest
from world import skip_without

import skilldb


@pytest.fixture(scope="session")
def postgres():
    if not postgres_server.programs():
        skip_without("PostgreSQL")
    with postgres_server.server() as url:
        yield url


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, world):
    """A new fleet on each database. The command line finds it in the environment."""
    found = str(world.root / "fleet.db")
    if request.param == "postgresql":
        server = request.getfixturevalue("postgres")
        found = postgres_server.new_database(server, f"fleet_{uuid.uuid4().hex}")
    world.env["SKILLDB_FLEET"] = found
    return found


@pytest.fixture
def fleet(url):
    with skilldb.Fleet(url) as opened:
        yield opened
