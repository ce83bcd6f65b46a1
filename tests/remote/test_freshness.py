"""How long the cache headers of an index keep its copy fresh."""

import time
from email.utils import formatdate

import pytest

# The server's clock is years behind ours, which must not matter.
DATE = "Wed, 01 Jan 2020 00:00:00 GMT"
IN_TWO_HOURS = "Wed, 01 Jan 2020 02:00:00 GMT"


def fresh_for(world):
    world.names()
    return world.sql("SELECT round(due_at - checked_at) FROM remote_sources")[0][0]


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"Cache-Control": "no-cache"}, 60),
        ({"Cache-Control": "max-age=900, No-Store"}, 60),
        ({"Cache-Control": "no-cache", "Expires": IN_TWO_HOURS}, 60),
        ({"Cache-Control": 'no-cache="Set-Cookie, no-store", max-age="900"'}, 900),
        ({"Cache-Control": "max-age=-1"}, 60),
        ({"Cache-Control": "s-maxage=5"}, 3600),
        ({"Expires": "Tue, 31 Dec 2019 00:00:00 GMT"}, 60),
        ({"Expires": "0"}, 60),
        ({"Expires": ""}, 60),
        ({"Expires": IN_TWO_HOURS}, 7200),
        ({"Expires": "Wed Jan  1 02:00:00 2020"}, 7200),
        ({"Expires": IN_TWO_HOURS, "Age": "200"}, 7000),
        ({"Cache-Control": "max-age=900", "Expires": "0"}, 900),
        ({"Cache-Control": "max-age=900", "Age": "300"}, 600),
        ({"Cache-Control": "max-age=900", "Age": "9" * 400}, 60),
        ({"Cache-Control": "max-age=900", "Age": "-300"}, 900),
        ({"Cache-Control": "max-age=999999", "Age": "90000"}, 86400),
        ({"Age": "600"}, 3000),
    ],
    ids=range(18),
)
def test_the_headers_count_on_a_200_and_a_304(world, server, published, headers, seconds):
    server.headers = {"Date": DATE, **headers}
    assert fresh_for(world) == seconds
    world.expire()
    world.sql("UPDATE remote_sources SET max_age = 3600")
    assert (fresh_for(world), server.statuses[-4:]) == (seconds, [304] * 4)


def test_expires_without_a_valid_date_counts_from_now(world, server, published):
    server.headers = {"Date": "today", "Expires": formatdate(time.time() + 7200, usegmt=True)}
    assert 7100 < fresh_for(world) <= 7200


def test_age_counts_only_for_its_own_response(world, server, published):
    server.headers = {"Cache-Control": "max-age=900", "Age": "300"}
    assert fresh_for(world) == 600
    for headers, seconds in [({"Age": "100"}, 800), ({"Age": "100"}, 800), ({}, 900)]:
        server.headers = headers
        world.expire()
        assert fresh_for(world) == seconds
