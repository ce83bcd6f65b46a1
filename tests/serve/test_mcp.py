import asyncio
import base64
import hashlib
import json
import signal
import subprocess

import pytest
from mcp import Client, StdioServerParameters
from mcp.extensions.skills.client import SkillsClientExtension
from mcp.shared.exceptions import MCPError
from world import ROOT, SKILLDB

IMAGE = bytes(range(256))


def talk(world, conversation):
    async def main():
        server = StdioServerParameters(command=SKILLDB, args=["mcp"], env=world.env, cwd=world.repo)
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


def test_watch(world):
    world.skill(f"{ROOT}/a")
    with world.index() as index:
        changes = index.watch(world.repo)
        world.skill(f"{ROOT}/b")
        assert next(changes)[:2] == ("added", "b")
        world.write("draft", "true").rename(world.path(f"{ROOT}/a/run.sh"))
        assert next(changes).summary == "run.sh added"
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
