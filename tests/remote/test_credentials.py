"""Who gets a .netrc login. Hosts that are not loopback exist only behind a loopback proxy."""

import base64
import json
import ssl

import pytest
import trustme
from skill_server import SkillServer
from world import skill_text

SKILLS = {"far": {"SKILL.md": skill_text("far").encode()}}
LOGIN = "Basic " + base64.b64encode(b"me:SECRET").decode()
DEFAULT = "default login anyone password OTHER\n"


def machine(host):
    return f"machine {host} login me password SECRET\n"


def logins(server):
    return {headers.get("Authorization") for _, _, headers in server.requests}


def configure(world, url, personal):
    world.config("~/.zeroxzero" if personal else ".zeroxzero", urls=[url])


def require_login(handler):
    if handler.headers["Authorization"] == LOGIN:
        handler.serve()
    else:
        handler.reply(401)


@pytest.fixture(autouse=True)
def publish(server):
    server.publish(SKILLS)


@pytest.fixture
def proxy(world):
    """Answers every plain HTTP request of a `world.run` itself, whatever the host."""
    proxy = SkillServer()
    proxy.publish(SKILLS)
    world.env["HTTP_PROXY"] = proxy.url
    yield proxy
    proxy.stop()


@pytest.mark.parametrize("personal", [False, True])
def test_the_default_login_is_never_sent(world, server, personal):
    world.write("~/.netrc", machine("skills.test") + DEFAULT)
    configure(world, server.url, personal)
    assert world.json("list")[0]["name"] == "far"
    assert logins(server) == {None}


@pytest.mark.parametrize(
    ("host", "personal", "login"),
    [
        ("skills.test", True, LOGIN),
        ("skills.test", False, None),
        ("sub.skills.test", True, None),
        ("default", True, None),
        ("127.0.0.1", False, None),
        ("127.0.0.1", True, None),
    ],
)
def test_plain_http_through_a_proxy(world, server, proxy, host, personal, login):
    world.write("~/.netrc", machine("Skills.Test") + machine("127.0.0.1") + DEFAULT)
    configure(world, server.url.replace("127.0.0.1", host), personal)
    world.run("list")
    assert (logins(proxy), server.requests) == ({login}, [])


@pytest.mark.parametrize("personal", [False, True])
@pytest.mark.parametrize("host", ["skills.test", "unnamed.test"])
def test_each_redirect_is_judged_again(world, server, proxy, personal, host):
    world.write("~/.netrc", machine("127.0.0.1") + machine("skills.test") + DEFAULT)
    moved = {"Location": f"http://{host}/index.json"}
    server.faults["index.json"] = lambda handler: handler.reply(302, b"", moved)
    configure(world, server.url, personal)
    world.run("list", env={"NO_PROXY": "127.0.0.1"})
    expected = LOGIN if personal and host == "skills.test" else None
    assert (logins(server), logins(proxy)) == ({LOGIN}, {expected})


def test_a_401_says_why_the_login_was_held_back(world, proxy):
    world.write("~/.netrc", machine("skills.test"))
    proxy.faults["index.json"] = require_login
    world.config(urls=["http://skills.test/"])
    assert "only over HTTPS" in world.run("list").stderr


def test_a_projects_url_gets_the_login_over_https(world, server):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    bundle = world.write("~/ours.pem", authority.cert_pem.bytes())
    world.write("~/.netrc", machine("127.0.0.1"))
    world.config(urls=[server.url.replace("http:", "https:")])
    world.run("remote", "refresh", env={"CURL_CA_BUNDLE": str(bundle)})
    assert logins(server) == {LOGIN}


@pytest.mark.parametrize("file", [".netrc", "_netrc", "named"])
def test_the_file_is_that_of_the_index_environment(world, server, monkeypatch, file):
    of_process = world.write("~/process", "machine 127.0.0.1 login wrong password wrong\n")
    monkeypatch.setenv("NETRC", str(of_process))
    path = world.write(f"~/{file}", machine("127.0.0.1"))
    if file == "named":
        world.env["NETRC"] = str(path)
    server.faults["index.json"] = require_login
    world.config(urls=[server.url])
    assert world.names() == ["far"]
    world.ask("lock")
    assert (world.ask("verify"), world.warnings, logins(server)) == ([], [], {LOGIN})
    locked = world.path("skilldb.lock").read_text()
    assert "far" in locked and "SECRET" not in locked and str(path) not in locked


def test_the_login_in_a_url_comes_first(world, server):
    world.write("~/.netrc", "machine 127.0.0.1 login wrong password wrong\n")
    world.config(urls=[server.url.replace("//", "//me:SECRET@")])
    world.run("list")
    assert logins(server) == {LOGIN}


def test_a_password_beyond_latin_1(world, server):
    world.write("~/.netrc", "machine 127.0.0.1 login me password пароль\n")
    world.config(urls=[server.url])
    world.run("list")
    assert logins(server) == {"Basic " + base64.b64encode("me:пароль".encode()).decode()}


@pytest.mark.parametrize("text", [b"machine 127.0.0.1 login me SECRET", b"SECRET \xff\xfe", None])
def test_a_broken_file_is_named_but_not_quoted(world, server, text):
    if text is None:
        world.path("~/.netrc").mkdir()
    else:
        world.write("~/.netrc", text)
    world.config(urls=[server.url])
    result = world.run("list", "--json")
    assert (json.loads(result.stdout)[0]["name"], result.stderr) == ("far", "")
    server.faults["index.json"] = require_login
    printed = world.run("remote", "refresh", status=3).stderr
    assert "HTTP 401 (.netrc cannot be read" in printed
    assert "SECRET" not in printed + world.db.read_bytes().decode("latin-1")
