import base64
import gzip
import importlib.util
import json
import socket
import ssl
import threading

import pytest
import trustme
from skill_server import SkillServer
from world import skill_text

from skilldb import limits
from skilldb.remote import client
from skilldb.remote.client import resolve
from skilldb.remote.state import RemoteError
from skilldb.urls import redact


def cut_off(handler):
    handler.reply(200, b"---\nname: a\n", {"Content-Length": "500"})
    handler.close_connection = True


def drip(handler):
    handler.reply(200, b"", {"Content-Length": "100000"})
    while not handler.server.stopped.wait(0.02):
        handler.wfile.write(b" ")


FAULTS = {
    "HTTP 401": lambda handler: handler.reply(401),
    "HTTP 404": lambda handler: handler.reply(404),
    "HTTP 429": lambda handler: handler.reply(429, b"", {"Retry-After": "900"}),
    "HTTP 500": lambda handler: handler.reply(500),
    "HTML": lambda handler: handler.reply(200, b"<!DOCTYPE html><title>Log in</title>"),
    "cut off": cut_off,
    "limit of 1 MiB": lambda h: h.reply(
        200, gzip.compress(b" " * 50_000_000), {"Content-Encoding": "gzip"}
    ),
    "redirects": lambda handler: handler.reply(302, b"", {"Location": handler.path}),
    "did not finish": drip,
    "within a lookup": lambda handler: handler.server.stopped.wait(),
}


@pytest.mark.parametrize("path", ["index.json", "a/SKILL.md"])
@pytest.mark.parametrize("cause", FAULTS)
def test_the_last_good_copy_stays(world, server, published, monkeypatch, cause, path):
    world.names()
    world.expire()
    if cause not in ("did not finish", "within a lookup"):
        monkeypatch.setattr(limits, "WAIT_WITH_COPY_SECONDS", 30)
    for limit in ("REMOTE_INDEX_BYTES", "REMOTE_SKILL_BYTES"):
        monkeypatch.setattr(limits, limit, limits.MIB)
    server.faults[path] = FAULTS[cause]
    for _ in range(2):  # A wait that got somewhere carries on once more.
        assert world.names() == ["a", "b", "local"]
    asked = len(server.requests)
    assert world.ask("get", "a").content == "one"
    assert [cause in w.cause and "stale" in w.cause for w in world.warnings] == [True]
    assert (world.ask("remote_status")[0].state, len(server.requests)) == ("stale", asked)
    assert {change.event for change in world.ask("log")} == {"first-seen", "config-first-seen"}


def test_retry_after(world, server, published):
    server.faults["index.json"] = lambda h: (
        server.faults.clear(),
        h.reply(429, b"", {"Retry-After": "1"}),
    )
    assert world.names() == ["a", "b", "local"]
    server.faults["index.json"] = FAULTS["HTTP 429"]
    assert "HTTP 429" in world.run("remote", "refresh", status=3).stderr
    assert world.sql("SELECT round(due_at - checked_at) FROM remote_sources") == [(900,)]


def test_a_first_download_that_is_cut_short_carries_on(world, server, published, monkeypatch):
    monkeypatch.setattr(limits, "WAIT_WITHOUT_COPY_SECONDS", 2)
    released = threading.Event()
    server.faults["b/SKILL.md"] = lambda handler: (released.wait(), handler.serve())
    assert (world.names(), world.codes) == (["a", "local"], ["remote-failed"])
    released.set()
    server.requests.clear()
    assert (world.names(), world.codes) == (["a", "b", "local"], [])
    assert [path for path, _, _ in server.requests] == ["index.json", "b/SKILL.md"]


@pytest.mark.parametrize(
    "entry",
    [
        *(
            {"name": name, "files": ["SKILL.md"]}
            for name in ("..", "../x", "/tmp/x", "x\\y", "", 7)
        ),
        *(
            {"name": "x", "files": ["SKILL.md", path]}
            for path in ("../../y", "/tmp/y", "..\\y", "\0", "C:y")
        ),
        {"name": "x", "files": ["README.md"]},
        {"name": "x", "files": ["SKILL.md", *map(str, range(10_000))]},
        "not an object",
    ],
    ids=range(14),
)
def test_a_bad_entry_costs_only_itself(world, server, published, entry):
    index = json.loads(server.files["index.json"])
    server.files["index.json"] = json.dumps({"skills": [entry, *index["skills"]]}).encode()
    server.files["x/SKILL.md"] = skill_text("x").encode()
    assert (world.names(), len(world.warnings), len(server.requests)) == (["a", "b", "local"], 1, 4)


def test_secrets_go_to_their_origin_and_nowhere_else(world, server, published):
    other = SkillServer()
    other.files = server.files
    target = other.url + "b/SKILL.md?signature=SECRET"
    server.faults["b/SKILL.md"] = lambda handler: handler.reply(302, b"", {"Location": target})
    with_login = server.url.replace("//", "//SECRET:pa%40SECRET@") + "?token=SECRET"
    world.config(urls=[with_login, "http://user:SECRET@127.0.0.1:1/?SECRET", "ftp://u:SECRET@h"])
    printed = ""
    for command, status in [
        *(("list", 0), ("remote refresh", 3), ("remote status --json", 0), ("scan --json", 3)),
        *(("why b --json", 0), ("provenance b --json", 0), ("log", 0), ("doctor", 1), ("lock", 3)),
    ]:
        result = world.run(*command.split(), status=status)
        printed += result.stdout + result.stderr
    printed += world.path("skilldb.lock").read_text() + repr(list(world.cache.rglob("*")))
    world.path("skilldb.lock").unlink()
    assert other.url + "b/SKILL.md" in printed
    assert "SECRET" not in printed + world.db.read_bytes().decode("latin-1")
    login = "Basic " + base64.b64encode(b"SECRET:pa@SECRET").decode()
    assert {(h["Authorization"], url.split("?")[1]) for _, url, h in server.requests} == {
        (login, "token=SECRET")
    }
    assert {(h.get("Authorization"), "token" in url) for _, url, h in other.requests} == {
        (None, False)
    }
    other.stop()


def test_a_placeholder_in_the_users_own_url_stays_as_written(world, server, published):
    server.files = {f"SECRET/{path}": data for path, data in server.files.items()}
    world.env |= {
        "TOKEN": "SECRET",
        "ZEROXZERO_CONFIG_CONTENT": json.dumps({"skills": {"urls": [server.url + "{env:TOKEN}"]}}),
    }
    assert world.names() == ["a", "b", "local"]
    assert b"SECRET" not in world.db.read_bytes()


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("https://u:p@ss@host:8/a?b#c", "https://host:8/a"),
        ("https://u:p/a?s#s@host/a", "https://host/a"),
        ("https://host/npm/@scope/a?mail=a@b", "https://host/npm/@scope/a"),
        ("https://u:12/p@host.example/a", "https://host.example/a"),
        ("https://host.example:8/pkg@1/a", "https://host.example:8/pkg@1/a"),
        ("u:p@host/a", "host/a"),
    ],
)
def test_redaction(url, shown):
    assert redact(url) == shown


def test_https_never_leads_to_http():
    assert resolve("https://a/b/index.json", "c") == "https://a/b/c"
    with pytest.raises(RemoteError, match="HTTPS to HTTP"):
        resolve("https://a/", "http://a/")


def test_https_needs_the_right_authority_and_says_what_is_wrong(world, server):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.publish({"far": {"SKILL.md": skill_text("far").encode()}})
    world.config(urls=[server.url.replace("http:", "https:")])
    ours = world.write("~/ours.pem", authority.cert_pem.bytes())
    other = world.write("~/other.pem", trustme.CA().cert_pem.bytes())
    for bundle, cause in ((other, "the TLS connection failed"), ("gone", "CA_BUNDLE is missing")):
        env = {"REQUESTS_CA_BUNDLE": str(bundle)}
        assert cause in world.run("remote", "refresh", env=env, status=3).stderr
    world.run("remote", "refresh", env={"REQUESTS_CA_BUNDLE": str(ours)})
    assert world.names() == ["far"]


def test_a_proxy_is_used(world, server):
    proxy = SkillServer()
    proxy.publish({"far": {"SKILL.md": skill_text("far").encode()}})
    world.config(urls=[server.url])
    assert world.json("list", env={"HTTP_PROXY": proxy.url})[0]["name"] == "far"
    proxy.stop()
    assert server.requests == []


@pytest.mark.parametrize("word", ["SSL", "Proxy", "Timeout"])
def test_a_word_in_the_url_does_not_change_the_cause(world, word):
    gone = SkillServer()
    gone.stop()
    world.config(urls=[gone.url + word])
    world.names()
    assert "the server cannot be reached" in world.warnings[0].cause


def test_a_silent_server(world, server, published, monkeypatch):
    monkeypatch.setattr(client, "STALL_SECONDS", 0.1)
    server.faults["index.json"] = FAULTS["within a lookup"]
    world.ask("remote_refresh")
    assert "the server did not answer in time" in world.warnings[0].cause


def test_an_unknown_host(world, published, monkeypatch):
    def unknown(*_):
        raise socket.gaierror(socket.EAI_NONAME, "")

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    world.names()
    assert "the host name is not known" in world.warnings[0].cause


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_a_proxy_that_cannot_be_used(world, published, scheme):
    if scheme == "socks5" and importlib.util.find_spec("socks"):
        pytest.skip("PySocks is installed")
    gone = SkillServer()
    gone.stop()
    printed = world.run("list", env={"HTTP_PROXY": gone.url.replace("http", scheme)}).stderr
    assert {"http": "the proxy cannot be reached", "socks5": "PySocks"}[scheme] in printed
