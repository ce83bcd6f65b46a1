"""Links in archives, and archives that are served with a Content-Encoding."""

import gzip
import hashlib
import io
import json
import os
import tarfile
import zipfile
from pathlib import Path
from typing import NamedTuple

import pytest
from world import skill_text

from skilldb import limits
from skilldb.remote.listing import SCHEMA

TEXT = skill_text("x").encode()


class Link(NamedTuple):
    target: str
    type: bytes = tarfile.SYMTYPE


def tar(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, data in members.items():
            member = tarfile.TarInfo(name)
            member.mode = 0o755 if name.endswith(".sh") else 0o644
            if isinstance(data, Link):
                member.linkname, member.type = data
                data = b""
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    return buffer.getvalue()


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in members.items():
            mode = 0o100755 if name.endswith(".sh") else 0o100644
            if isinstance(data, Link):
                mode, data = 0o120777, data.target
            member = zipfile.ZipInfo(name)
            member.external_attr = mode << 16
            archive.writestr(member, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()


def publish(server, archive, encoded=None):
    """With `encoded`, those bytes are sent in the archive's place, labelled as gzip."""
    digest = "sha256:" + hashlib.sha256(archive).hexdigest()
    entry = {"name": "x", "type": "archive", "url": "x", "digest": digest}
    index = json.dumps({"$schema": SCHEMA, "skills": [entry]})
    server.files = {"index.json": index.encode(), "x": archive}
    if encoded:
        label = {"Content-Encoding": "gzip"}
        server.faults["x"] = lambda handler: handler.reply(200, encoded, label)


def unpacked(world):
    folder = Path(world.ask("get", "x").location).parent
    assert not any(path.is_symlink() for path in folder.rglob("*"))
    files = [path for path in folder.rglob("*") if path.is_file()]
    assert {path.stat().st_nlink for path in files} == {1}
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def refusal(world):
    assert world.names() == ["local"]
    (warning,) = world.warnings
    return warning.cause


@pytest.mark.parametrize("pack", [tar, zipped])
def test_links_inside_become_copies(world, server, published, pack):
    members = {
        "SKILL.md": Link("docs/main.md"),
        "chain": Link("./tools/run.sh"),
        "tools": Link("docs/bin/"),
        "up": Link("tools/../main.md"),  # The parent of docs/bin, and not of tools.
        "dangling": Link("docs/missing"),
        "docs/main.md": TEXT,
        "docs/bin/run.sh": b"true",
        "docs/bin/help": Link("../main.md"),
    }
    publish(server, pack(members))
    texts = ("SKILL.md", "up", "docs/main.md", "docs/bin/help", "tools/help")
    scripts = ("chain", "tools/run.sh", "docs/bin/run.sh")
    assert unpacked(world) == dict.fromkeys(texts, TEXT) | dict.fromkeys(scripts, b"true")
    assert os.access(Path(world.ask("get", "x").location).with_name("chain"), os.X_OK)


def test_a_hard_link_starts_at_the_top(world, server, published):
    publish(server, tar({"./SKILL.md": TEXT, "./a/copy": Link("./SKILL.md", tarfile.LNKTYPE)}))
    assert unpacked(world) == {"SKILL.md": TEXT, "a/copy": TEXT}
    publish(server, tar({"SKILL.md": TEXT, "a/copy": Link("../SKILL.md", tarfile.LNKTYPE)}))
    world.ask("remote_refresh")
    assert "link that leaves it" in world.warnings[0].cause


def doubling(levels):
    """Folders that each link twice to the next, and hold no file."""
    return {f"d{n}/{name}": Link(f"../d{n + 1}") for n in range(levels) for name in "ab"}


@pytest.mark.parametrize("pack", [tar, zipped])
@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"a": Link("../x/SKILL.md")}, "link that leaves it"),
        ({"a": Link("/SKILL.md")}, "link that leaves it"),
        ({"a": Link("..\\x")}, "link that leaves it"),
        ({"a": Link("missing/../../x")}, "link that leaves it"),
        ({"a": Link("d/top/../x"), "d/top": Link("..")}, "link that leaves it"),
        ({"a": Link("a")}, "link that loops"),
        ({"a": Link("b"), "b": Link("a")}, "link that loops"),
        ({"d/a": Link(".")}, "link that loops"),
        ({"d/a": Link("../e"), "e/b": Link("../d")}, "link that loops"),
        ({"d/f": b"", "a": Link("d"), "a/new": b""}, "link that is written through"),
        ({"d/f": b"", "a/new": b"", "a": Link("d")}, "link that is written through"),
        ({"a": Link("SKILL.md"), "./a": b""}, "link that is written through"),
        ({"a": Link("x" * 5000)}, "link that is too long"),
        ({"big": bytes(600_000), "a": Link("big")}, "limit of 1 MiB"),
        ({f"d/{n}": b"" for n in range(60)} | {"a": Link("d")}, "limit of 100 files"),
        (doubling(35), "limit of 100 files"),
    ],
    ids=range(16),
)
def test_a_bad_link_is_refused(world, server, published, monkeypatch, pack, members, cause):
    monkeypatch.setattr(limits, "REMOTE_SKILL_BYTES", limits.MIB)
    monkeypatch.setattr(limits, "REMOTE_SKILL_FILES", 100)
    publish(server, pack({"SKILL.md": TEXT} | members))
    assert cause in refusal(world)


@pytest.mark.parametrize("pack", [tar, zipped])
@pytest.mark.parametrize("encode", [bytes, gzip.compress], ids=["labelled", "compressed"])
def test_an_archive_with_a_content_encoding(world, server, published, pack, encode):
    files = {"SKILL.md": TEXT, "noise": os.urandom(200_000)}
    archive = pack(files)
    publish(server, archive, encode(archive))
    assert unpacked(world) == files
    stored = world.sql("SELECT sha256, size FROM remote_entries")
    assert stored == [(hashlib.sha256(archive).hexdigest(), len(archive))]


@pytest.mark.parametrize(
    ("encoded", "cause"),
    [
        (tar({"SKILL.md": TEXT + b"other"}), "does not match its digest"),
        (gzip.compress(bytes(5 * limits.MIB)), "limit of 1 MiB"),
        (bytes(2 * limits.MIB), "limit of 1 MiB"),
        (b"not gzip", "compression is broken"),
    ],
    ids=range(4),
)
def test_an_encoding_excuses_nothing(world, server, published, monkeypatch, encoded, cause):
    monkeypatch.setattr(limits, "REMOTE_SKILL_BYTES", limits.MIB)
    publish(server, tar({"SKILL.md": TEXT}), encoded)
    assert cause in refusal(world)
