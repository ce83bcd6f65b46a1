import asyncio
import base64
import hashlib
import json
import os
import shutil
import signal
import subprocess

import pytest
from mcp import Client, StdioServerParameters
from mcp.extensions.skills.client import SkillsClientExtension
from mcp.shared.exceptions import MCPError
from world import ROOT, SKILLDB

IMAGE = bytes(range(256))


def talk(world, conversation, *options):
    async def main():
        args = [*options, "mcp"]
        server = StdioServerParameters(command=SKILLDB, args=args, env=world.env, cwd=world.repo)
        async with Client(server, extensions=[SkillsClientExtension()]) as client:
            await conversation(client, client.extension(SkillsClientExtension))

    asyncio.run(main())


def test_a_real_client_searches_loads_reads_and_sees_an_edit(world):
    world.skill(f"{ROOT}/charts", description="Draw diagrams", body="One")
    world.write(f"{ROOT}/charts/a b/logo.png", IMAGE)

    async def conversation(client, skills):
        async def call(tool, **arguments):
            return (await client.call_tool(tool, arguments)).content

        assert (
            json.loads((await call("search_skills", query="diagram"))[0].text)[0]["name"]
            == "charts"
        )
        for body in ("Two", "Six"):
            for _ in range(3):
                await call("load_skill", name="charts")
            world.skill(f"{ROOT}/charts", body=body)
            text, about = await call("load_skill", name="charts")
            assert (text.text, json.loads(about.text)["files"]) == (body, ["a b/logo.png"])
        (file,) = await call("read_skill_file", name="charts", path="a b/logo.png")
        assert base64.b64decode(file.resource.blob) == IMAGE

        (listed,) = (await skills.list_skills()).skills
        assert (await skills.get_skill(listed.uri)).skill == listed
        assert listed.resources[1].digest == "sha256:" + hashlib.sha256(IMAGE).hexdigest()
        assert (await skills.read_file(listed)).text.endswith("Six")  # The client checks digests.
        await skills.read_file(listed, "a b/logo.png")

    talk(world, conversation)


def test_nothing_outside_the_folder_and_no_denied_skill_is_served(world):
    for name in ["a", "denied", "Not_Specified", *(f"many-{n}" for n in range(120))]:
        world.skill(f"{ROOT}/{name}")
    world.skill(f"{ROOT}/a/nested", "denied")
    secret = world.write("~/secret", "PRIVATE")
    world.link(f"{ROOT}/a/key", secret)
    world.link(f"{ROOT}/a/home", world.home)
    world.write(".zeroxzero/config.yaml", "permission: {skill: {denied: deny}}")

    async def conversation(client, skills):
        listed = (await skills.list_skills()).skills
        assert (len(listed), len(listed[0].resources)) == (121, 1)
        assert not (await client.call_tool("load_skill", {"name": "Not_Specified"})).is_error
        assert (await client.call_tool("load_skill", {"name": "denied"})).is_error
        for path in (
            "key",
            "home/secret",
            "nested/SKILL.md",
            "../denied/SKILL.md",
            str(secret),
            "\0",
        ):
            assert (await client.call_tool("read_skill_file", {"name": "a", "path": path})).is_error
        for uri in ("skill://a/key", "skill://denied/SKILL.md", "skill://a/%2E%2E/denied/SKILL.md"):
            with pytest.raises(MCPError):
                await client.read_resource(uri)

    talk(world, conversation)


async def about(client, name, tool="load_skill"):
    return json.loads((await client.call_tool(tool, {"name": name})).content[1].text)


async def assert_serves(client, skills, name, served, withheld):
    """Every way to list or read a skill's files agrees on which of them it gives."""
    assert (await about(client, name))["files"] == served
    entry = (await skills.get_skill(f"skill://{name}/SKILL.md")).skill
    assert entry in (await skills.list_skills()).skills
    uris = [f"skill://{name}/{path}" for path in ["SKILL.md", *served]]
    assert [resource.uri for resource in entry.resources] == uris
    for path in served + withheld:
        for tool in ("read_skill_file", "load_skill_with_approval"):
            result = await client.call_tool(tool, {"name": name, "path": path})
            assert result.is_error == (path in withheld), path
    for path in withheld:
        with pytest.raises(MCPError):
            await client.read_resource(f"skill://{name}/{path}")


def test_hidden_and_ignored_files_are_not_served(world):
    world.write(".gitignore", "*.key\nout/\nclone/\nwhole/\nstar/*\nown/\n")
    for name in ("a", "whole", "star", "own"):
        world.skill(f"{ROOT}/{name}")
        for path in (".env", "doc/.hid/x", "doc/ok.md", "my.key", "out/x"):
            world.write(f"{ROOT}/{name}/{path}", "text")
    world.write(f"{ROOT}/.gitignore", "star/*\n")
    links = {"env": ".env", ".alias": "doc/ok.md", "key": "my.key", "built": "out"}
    links |= {"link.key": "doc/ok.md", "fine": "doc/ok.md", "docs.key": "doc"}
    for link, target in links.items():
        world.link(f"{ROOT}/a/{link}", target)
    world.git("add", "-f", world.write(f"{ROOT}/a/tracked.key", "text"))
    for repository in ("own", "a/clone", "a/module"):
        world.write(f"{ROOT}/{repository}/.gitignore", "local\n")
        world.write(f"{ROOT}/{repository}/local", "text")
        world.write(f"{ROOT}/{repository}/readme", "text")
        world.git("init", "-q", world.path(f"{ROOT}/{repository}"))
    world.git("add", "readme", cwd=world.path(f"{ROOT}/a/module"))
    world.git("commit", "-qm", "Start", cwd=world.path(f"{ROOT}/a/module"))
    world.git("add", f"{ROOT}/a/module")

    async def conversation(client, skills):
        hidden = [".env", "doc/.hid/x"]
        withheld = [*hidden, "env", ".alias", "my.key", "key", "out/x", "built/x", "link.key"]
        withheld += ["docs.key/ok.md", "clone/readme", "module/local"]
        served = ["fine", "tracked.key", "doc/ok.md", "module/readme"]
        await assert_serves(client, skills, "a", served, withheld)
        for name in ("whole", "star"):
            await assert_serves(client, skills, name, ["my.key", "doc/ok.md", "out/x"], hidden)
        served = ["my.key", "readme", "doc/ok.md", "out/x"]
        await assert_serves(client, skills, "own", served, [*hidden, "local"])
        result = await client.call_tool("read_skill_file", {"name": "a", "path": "./doc/ok.md"})
        assert not result.is_error

    talk(world, conversation)


def test_without_an_answer_from_git_only_the_skill_itself_is_served(world):
    world.skill(f"{ROOT}/a")
    world.write(f"{ROOT}/a/notes.md", "text")
    world.write(".git/config", "[broken")

    async def conversation(client, skills):
        await assert_serves(client, skills, "a", [], ["notes.md"])
        assert "git cannot say" in (await about(client, "a"))["notes"][0]
        result = await client.call_tool("read_skill_file", {"name": "a", "path": "notes.md"})
        assert "git cannot say" in result.content[0].text
        shutil.rmtree(world.path(".git"))
        world.path(".git").mkdir()
        await assert_serves(client, skills, "a", ["notes.md"], [])

    talk(world, conversation)


def test_an_ask_skill_is_served_only_by_the_tool_that_is_not_read_only(world):
    world.skill(f"{ROOT}/a")
    world.skill(f"{ROOT}/a/deploy", description="Ship it", body="Ship the zeppelin")
    world.write(f"{ROOT}/a/deploy/run.sh", "true")
    world.link(f"{ROOT}/a/script", "deploy/run.sh")
    world.write(f"{ROOT}/a/text.md", "---\nname: linked\ndescription: Linked\n---\n")
    world.link(f"{ROOT}/linked/SKILL.md", "../a/text.md")
    world.write(".zeroxzero/config.yaml", "permission: {skill: {deploy: ask, linked: ask}}")
    assert world.json("search", "zeppelin")  # A person's search has indexed the body.
    approval = "load_skill_with_approval"

    async def conversation(client, skills):
        tools = (await client.list_tools()).tools
        assert [tool.name for tool in tools if not tool.annotations.read_only_hint] == [approval]
        assert [skill.name for skill in (await skills.list_skills()).skills] == ["a"]
        withheld = ["deploy/SKILL.md", "deploy/run.sh", "script", "text.md"]
        await assert_serves(client, skills, "a", [], withheld)
        script = {"name": "deploy", "path": "run.sh"}
        for tool, arguments in (("load_skill", {"name": "deploy"}), ("read_skill_file", script)):
            result = await client.call_tool(tool, arguments)
            assert result.is_error and approval in result.content[0].text
        for request in (client.read_resource, skills.get_skill):
            with pytest.raises(MCPError, match=approval):
                await request("skill://deploy/SKILL.md")

        async def search(query):
            return (await client.call_tool("search_skills", {"query": query})).content[0].text

        assert await search("zeppelin") == "[]"
        (match,) = json.loads(await search("ship the zeppelin"))
        assert (match["snippet"], match["load_with"]) == ("Ship it", approval)
        body, _ = (await client.call_tool(approval, {"name": "deploy"})).content
        assert body.text == "Ship the zeppelin"
        assert (await about(client, "deploy", approval))["files"] == ["run.sh"]
        assert (await client.call_tool(approval, script)).content[0].resource.text == "true"

    talk(world, conversation)


@pytest.mark.parametrize(("agent", "root"), [("claude", ".claude"), ("codex", ".agents")])
def test_the_extension_gives_the_header_as_written(world, agent, root):
    header = 'name: real\ndescription: "Two  spaces\\n"\nsize: 1e3\nmask: 0x10\nday: 2027-01-01\n'
    world.write(f"~/{root}/skills/My Folder/SKILL.md", f"---\n{header}---\nBody")
    world.write(f"~/{root}/skills/My Folder/real/x.md", "Inner")
    world.write(f"~/{root}/skills/bare/SKILL.md", "---\nname: bare\n---\nFirst line")
    world.write(f"~/{root}/skills/mended/SKILL.md", "---\nname: mended\ndescription: a: b\n---\n")

    async def conversation(client, skills):
        (listed,) = (await skills.list_skills()).skills
        written = {"name": "real", "description": "Two  spaces\n", "size": 1000, "mask": 16}
        assert listed.frontmatter == written | {"day": "2027-01-01"}
        assert (await skills.get_skill(listed.uri)).skill == listed
        await skills.read_file(listed)  # The client compares the header, field by field.
        assert (await skills.read_file(listed, "real/x.md")).text == "Inner"
        if agent == "claude":
            assert not (await client.call_tool("load_skill", {"name": "bare"})).is_error

    talk(world, conversation, "--agent", agent)


def test_lists_for_a_model_are_capped_and_say_so(world):
    for name in ("many", "deps", "wordy"):
        world.skill(f"{ROOT}/{name}", description="About it" + " more" * 1000 * (name == "wordy"))
    for number in range(600):
        world.write(f"{ROOT}/many/data/{number}.txt", "")
    world.write(f"{ROOT}/many/top.md", "")
    first = world.write(f"{ROOT}/deps/node_modules/left-pad/index.js", "")
    for number in range(50_000):
        os.link(first, f"{first}.{number}")

    async def conversation(client, skills):
        many = await about(client, "many")
        assert (len(many["files"]), many["files"][0]) == (200, "top.md")
        assert "cut at 200" in many["notes"][0]
        deps_entry, many_entry = (await skills.list_skills()).skills
        assert (len(deps_entry.resources), len(many_entry.resources)) == (1, 512)
        assert "cut at 511" in many_entry.meta["skilldb/notes"][0]
        deps = await about(client, "deps")
        assert deps["files"] == [] and "node_modules" in deps["notes"][0]
        file = {"name": "deps", "path": "node_modules/left-pad/index.js"}
        assert not (await client.call_tool("read_skill_file", file)).is_error
        world.write(".gitignore", "node_modules\n")
        assert (await about(client, "deps")).keys() == {"folder", "sha256", "files", "permission"}
        assert (await client.call_tool("read_skill_file", file)).is_error

        cut = await client.call_tool("search_skills", {"query": "about", "limit": 2})
        assert len(json.loads(cut.content[0].text)) == 2 and "cut at 2" in cut.content[1].text
        (whole,) = (await client.call_tool("search_skills", {"query": "about"})).content
        assert max(len(match["description"]) for match in json.loads(whole.text)) == 1024

    talk(world, conversation)


def test_the_server_outlives_its_folder(world):
    async def conversation(client, skills):
        for calls_while_gone in (0, 1, 3):
            shutil.rmtree(world.repo)
            for _ in range(calls_while_gone):
                assert (await client.call_tool("load_skill", {"name": "a"})).is_error
            world.skill(f"{ROOT}/a")
            world.write(f"{ROOT}/a/{calls_while_gone}.md", "text")
            world.git("init", "-q")
            await assert_serves(client, skills, "a", [f"{calls_while_gone}.md"], [])

    talk(world, conversation)


@pytest.mark.skipif(not os.path.exists("/proc/self/cwd"), reason="needs Linux")
def test_the_folder_may_be_replaced_while_the_server_starts(world):
    world.skill(f"old/{ROOT}/a", body="Old")
    world.skill(f"new/{ROOT}/a", body="New")
    script = 'cd "$1/old" && rm -r "$1/old" && mv "$1/new" "$1/old" && exec "$0" mcp'
    args = ["-c", script, SKILLDB, str(world.repo)]

    async def main():
        async with Client(StdioServerParameters(command="sh", args=args, env=world.env)) as client:
            assert (await client.call_tool("load_skill", {"name": "a"})).content[0].text == "New"

    asyncio.run(main())


def test_watch(world):
    world.skill(f"{ROOT}/a")
    with world.index() as index:
        changes = index.watch(world.repo)
        world.skill(f"{ROOT}/b")
        assert next(changes)[:2] == ("added", "b")
        world.write("draft", "true").rename(world.path(f"{ROOT}/a/run.sh"))
        assert next(changes).summary == "gains script:run.sh; run.sh added"
    assert list(changes) == []

    world.link(f"{ROOT}/dangling", "nowhere")  # Its warning says that the watch has begun.
    process = world.start("watch", "--json")
    assert b"dangling" in process.stderr.readline()
    world.path(f"{ROOT}/b/SKILL.md").unlink()
    assert json.loads(process.stdout.readline())["kind"] == "removed"
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130


def test_a_client_that_leaves_in_mid_call_is_no_error(world):
    server = world.start("mcp", stdin=subprocess.PIPE)
    server.stdout.close()
    server.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
    server.stdin.close()
    assert (server.stderr.read(), server.wait()) == (b"", 0)
