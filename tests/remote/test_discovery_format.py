import hashlib
import io
import json
import os
import tarfile
import zipfile
from pathlib import Path

import pytest
from world import ROOT, not_on_windows, skill_text

from skilldb import limits
from skilldb.remote.listing import SCHEMA

TEXT = skill_text("x").encode()
LINK = object()


def tar(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.mode = 0o4755 if name.endswith(".sh") else 0o644
            if data is LINK:
                member.type, member.linkname, data = tarfile.SYMTYPE, "../../..", b""
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in members.items():
            member = zipfile.ZipInfo(name)
            mode = 0o120777 if data is LINK else 0o104755 if name.endswith(".sh") else 0o100644
            member.external_attr = mode << 16
            archive.writestr(member, "../../.." if data is LINK else data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def publish(server, data, schema=SCHEMA, **more):
    downloads = {"good": skill_text("good").encode(), "x": data}
    entries = [
        {
            "name": n,
            "type": "skill-md",
            "url": f"files/{n}",
            "digest": f"sha256:{hashlib.sha256(d).hexdigest()}",
        }
        for n, d in downloads.items()
    ]
    entries[1] |= more
    server.files = {f"files/{name}": content for name, content in downloads.items()}
    server.files["index.json"] = json.dumps({"$schema": schema, "skills": entries}).encode()


@pytest.mark.parametrize("pack", [tar, zipped])
@not_on_windows
def test_an_archive_is_unpacked_and_a_held_digest_is_not_requested(world, server, published, pack):
    publish(server, pack({"./SKILL.md": TEXT, "bin/run.sh": b"true"}), type="archive")
    script = Path(world.ask("get", "x").location).with_name("bin") / "run.sh"
    assert (script.read_bytes(), os.stat(script).st_mode & 0o7777) == (b"true", 0o755)
    server.files["index.json"] += b" "
    server.requests.clear()
    assert world.ask("remote_refresh") == []
    assert [path for path, _, _ in server.requests] == ["index.json"]


@pytest.mark.parametrize("pack", [tar, zipped])
@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"../../../../../../../evil": b"x"}, "not a plain path"),
        ({"/evil": b"x"}, "not a plain path"),
        ({"..\\evil": b"x"}, "not a plain path"),
        ({"out": LINK, "out/evil": b"x"}, "link"),
        ({"big": bytes(2 * limits.MIB)}, "limit of 1 MiB"),
        (dict.fromkeys(map(str, range(50)), b""), "limit of 20 files"),
    ],
    ids=range(6),
)
def test_a_bad_archive_leaves_the_last_good_one(
    world, server, published, monkeypatch, pack, members, cause
):
    monkeypatch.setattr(limits, "REMOTE_SKILL_BYTES", limits.MIB)
    monkeypatch.setattr(limits, "REMOTE_SKILL_FILES", 20)
    publish(server, pack({"SKILL.md": TEXT}), type="archive")
    before = world.ask("list")
    publish(server, pack({"SKILL.md": TEXT} | members), type="archive")
    assert world.ask("remote_refresh") == []
    assert (world.ask("list"), len(before)) == (before, 3)
    assert [cause in warning.cause for warning in world.warnings] == [True]


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        ({"digest": "sha256:" + "0" * 64}, "does not match its digest"),
        ({"type": "hologram"}, "type is unknown"),
        ({"type": "archive"}, "not a valid .tar.gz"),
        ({"url": "file:///etc/passwd"}, "not http or https"),
    ],
)
def test_a_bad_download_is_never_used(world, server, published, more, cause):
    publish(server, TEXT, **more)
    assert world.names() == ["good", "local"]
    assert [cause in warning.cause for warning in world.warnings] == [True]


def test_an_unknown_schema_skips_the_source(world, server, published):
    publish(server, TEXT, schema="https://example.com/9.0")
    assert (world.names(), "$schema" in world.warnings[0].cause) == (["local"], True)


def test_it_never_shadows_what_the_agent_can_load(world, server, published):
    world.skill(f"{ROOT}/x")
    publish(server, TEXT)
    assert world.ask("get", "x").source == "project"
    assert "foreign-index" in [finding.code for finding in world.ask("doctor")]
