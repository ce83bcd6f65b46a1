"""Feed mutated input to the readers. Each must give a result or its own error, within caps."""

import argparse
import json
import random
import resource
import signal
from collections.abc import Callable
from contextlib import suppress

from skilldb.agents import secrets, skill_keys
from skilldb.changes.differences import compare
from skilldb.changes.manifest import Manifest
from skilldb.errors import SkilldbError
from skilldb.parse import formats, header
from skilldb.remote import listing
from skilldb.remote.state import RemoteError
from skilldb.review import lockfile

MEMORY_BYTES, CPU_SECONDS_EACH = 1 << 30, 5
PIECES = [
    *(bytes([byte]) for byte in b"[]{}:,\"'#&*!|>-?%@`\\\n\r\t \0\x7f\xff"),
    *(b"---\n", b"...\n", b": ", b"- ", b"&a ", b"*a", b"<<: ", b"!!set ", b"!!int ", b"null"),
    *(b"\\ud83d", b"\xef\xbb\xbf", b"\xff\xfe", b"\xc2\x85", b"\xe2\x80\xa8", b"1e999", b"9" * 50),
    *(
        b"name:",
        b"description:",
        b"{env:A}",
        b"{file:",
        b"/*",
        b"//",
        b"../",
        b"true",
        b"[]",
        b"{}",
    ),
    *("\U000f0000".encode(), "\U0010d800".encode(), b"\\U0010D800", b"\\U000F0000"),
]


def read_header(data: bytes) -> None:
    parsed = header.parse(data)
    assert parsed.faults or (parsed.name is not None and parsed.description is not None)
    json.dumps(parsed.metadata, allow_nan=False)
    f"{parsed.name}{parsed.description}{[f.detail for f in parsed.faults]}".encode()


def config_reader(read: Callable[[str, bytes], dict]) -> Callable[[bytes], None]:
    def read_config(data: bytes) -> None:
        with suppress(SkilldbError):
            keys = skill_keys.extract("config", read("config", data), data)
            stored = json.loads(json.dumps(secrets.conceal(keys, data)))
            assert secrets.reveal(stored, data) in (None, keys)

    return read_config


def read_index(data: bytes) -> None:
    with suppress(RemoteError):
        for offer in listing.parse(data)[1]:
            paths = [] if offer.error else [f"{offer.name}/{file}" for file in offer.files]
            assert not any(".." in path.split("/") or path.startswith("/") for path in paths)
            f"{offer.name}{offer.error}".encode()


def read_lock(data: bytes) -> None:
    with suppress(SkilldbError):
        manifest = lockfile.loads("lock", data.decode(errors="replace")).manifest
        assert all(found.summary is not None for found in compare(manifest, Manifest({}, {}, {})))


CONFIG = (
    b'{"skills": {"paths": ["a", "{env:B}"], "urls": ["http://u:p@h/?q"]},'
    b' "permission": {"skill": {"*": "ask"}}}'
)
TARGETS: dict[str, tuple[Callable[[bytes], None], list[bytes]]] = {
    "header": (
        read_header,
        [
            b'---\nname: a\ndescription: "Text"\nm: &a\n  k: [1, {b: c}]\nx: |\n  y\n---\nBody\n',
            b"---\r\nName: 12\r\ndescription: Use when: x\r\nhint: [a] [b]\r\n---\r\n",
        ],
    ),
    "yaml config": (
        config_reader(formats.read_yaml),
        [
            CONFIG,
            b"skills:\n  paths:\n    - {env:A}/b\n  urls: http://h/\npermission:\n  skill: deny\n",
        ],
    ),
    "json config": (config_reader(formats.read_json), [b"// note\n" + CONFIG]),
    "index": (
        read_index,
        [
            b'{"skills": [{"name": "a", "files": ["SKILL.md", "b/c"]}]}',
            b'{"$schema": "%s", "skills": [{"name": "a", "type": "archive", "url": "a.zip", '
            b'"digest": "sha256:%s"}]}' % (listing.SCHEMA.encode(), b"0" * 64),
        ],
    ),
    "lock": (
        read_lock,
        [
            b'{"skilldb-lock": 1}\n{"config": "c", "paths": ["a"], "url_ids": ["b"]}\n'
            b'{"skill": "s", "name": "n"}\n'
            b'{"skill": "s", "wins": {"name": "n", "agent": "0x0", "in": "."}}\n'
            b'{"skill": "s", "file": "SKILL.md", "sha256": "0", "link": "x"}\n{"end": true}\n'
        ],
    ),
}


def mutated(data: bytes, dice: random.Random) -> bytes:
    for _ in range(dice.randint(1, 4)):
        start = dice.randrange(len(data) + 1)
        end = start + dice.choice([0, 0, 1, 3, 12])
        piece = dice.choice([b"", data[dice.randrange(len(data) + 1) :][:12], *PIECES])
        repeats = (
            dice.choice([100, 5000, 100_000 // (len(piece) or 1)]) if dice.random() < 0.01 else 1
        )
        data = data[:start] + piece * repeats + data[end:]
    return data


def too_slow(*_: object) -> None:
    raise TimeoutError(f"one input took over {CPU_SECONDS_EACH} s of CPU")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--inputs", type=int, default=100_000, help="for each reader")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    signal.signal(signal.SIGVTALRM, too_slow)
    for name, (read, samples) in TARGETS.items():
        dice = random.Random(options.seed)
        for _ in range(options.inputs):
            data = mutated(dice.choice(samples), dice)
            signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS_EACH)
            try:
                read(data)
            except Exception as error:
                error.add_note(f"The {name} reader failed on {data[:300]!r} ({len(data)} bytes)")
                raise
        print(f"{name}: {options.inputs} inputs")


if __name__ == "__main__":
    main()
