"""What a skill's files would let it do, as a list of facts with no verdict on them.

docs/review.md says what each kind of fact means. This runs on every file of every skill, so each
test starts with a search for plain bytes, and parses only what that finds.
"""

import re
from collections.abc import Iterator
from typing import Any

from skilldb.errors import ConfigError
from skilldb.parse.formats import dig, read_json
from skilldb.paths import portable
from skilldb.text import decode

KINDS = ("tool", "hook", "shell", "script", "mcp", "host")

_SCRIPT_ENDINGS = (
    *(".sh", ".bash", ".zsh", ".fish", ".ps1", ".bat", ".cmd"),
    *(".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".pl", ".php", ".lua"),
)
_HEADER_WORDS = (b"tools", b"hooks", b"mcp", b"\\")  # An escape can spell any key.
# A part of a host that is filled in later, as in `https://${REGION}.example.com`.
_BLANK = (
    rb"[$#]?\{\{?[^{}\n/]{1,64}\}\}?|\$\([^()\n/]{1,64}\)|\$\w+|`\w+`|%\w+%|%s|\*"
    rb"|<[\w-]{1,64}>|\[[\w-]{1,64}\]"
)
_LETTERS = rb"[\w.\x80-\xff-]*+"
_HOST = re.compile(
    rb"://(?:[^\s/?#@<>\"'`\\]*@)*"
    rb"(\[[0-9A-Fa-f]*:[0-9A-Fa-f:]*\]|(?:[A-Za-z0-9\x80-\xff]|%s)%s(?:(?:%s)(?=[.-])%s)*+)"
    % (_BLANK, _LETTERS, _BLANK, _LETTERS)
)
_HOST_NAME = re.compile(r"\[.*\]|[\w.*-]*\w")
# Claude Code runs !`command` and a ```! block as it loads the skill.
_SHELL = re.compile(rb"(?:^|\s)!`[^`]+`|```!")
# A tool, with its argument in brackets if it has one.
_TOOL = re.compile(r"[^\s,(]+(?:\((?:[^()]|\([^()]*\))*+\))?")
_MCP_TOOL = re.compile(r"mcp__(.+?)(?:__|\(|$)")
_WIDE_MARKS = (b"\xff\xfe", b"\xfe\xff")


def is_script(name: str, data: bytes, executable: bool) -> bool:
    return executable or name.lower().endswith(_SCRIPT_ENDINGS) or data.startswith(b"#!")


def is_binary(data: bytes) -> bool:
    """A NUL does not make text binary: one could then hide a script from its reviewer."""
    if b"\0" not in data or data.startswith(_WIDE_MARKS):
        return False
    text = data.decode(errors="replace")
    return "\ufffd" in text


def of_file(name: str, data: bytes, executable: bool, has_header: bool) -> set[str]:
    """The facts of one file, by its path in the skill. A SKILL.md or a command `has_header`."""
    name = portable(name)
    if data.startswith(_WIDE_MARKS):
        data = decode(data)[0].encode()
    facts: set[str] = set()
    if has_header:
        facts.update(_of_instructions(data))
    elif is_script(name, data, executable and not name.endswith(".md")):
        facts.add(f"script:{name}")
    if name.endswith(".json") and (b"hooks" in data or b"mcp" in data or "mcp" in name):
        facts.update(_of_json(name, data))
    elif name.endswith("agents/openai.yaml") and b"mcp" in data:
        facts.update(_of_dependencies(name, data))
    elif name.endswith(".toml") and b"!{" in data:  # In a command of Gemini CLI.
        facts.add("shell")

    hosts = set(_HOST.findall(data))
    if hosts and (has_header or f"script:{name}" in facts or not is_binary(data)):
        for host in hosts:
            is_address = host.startswith(b"[") and b":" in host
            written = (host if is_address else re.sub(_BLANK, b"*", host)).decode(errors="replace")
            if match := _HOST_NAME.match(written.lower()):
                facts.add(f"host:{match[0]}")
    return facts


def _of_instructions(data: bytes) -> Iterator[str]:
    if (b"!`" in data or b"```!" in data) and _SHELL.search(data):
        yield "shell"
    end = data.find(b"\n---", data.find(b"---") + 3)
    header = data[:end] if end > 0 else data
    if not any(word in header for word in _HEADER_WORDS):
        return
    from skilldb.parse import lenient
    from skilldb.parse.header import parse

    parsed = parse(data)
    yield from _of_keys(parsed.metadata)
    if parsed.faults or parsed.lenient:  # Then Claude Code may read something else.
        yield from _of_keys(lenient.fields_of(parsed.head + parsed.body) or {})


def _of_keys(keys: dict[str, Any]) -> Iterator[str]:
    tools = keys.get("allowed-tools")
    for entry in tools if isinstance(tools, list) else [tools]:
        for tool in _TOOL.findall(entry) if isinstance(entry, str) else ():
            yield f"tool:{tool}"
            if server := _MCP_TOOL.match(tool):
                yield f"mcp:{server[1]}"
    yield from (f"hook:{event}" for event in dig(keys, "hooks") or ())
    for key in ("mcpServers", "mcp-servers", "mcp"):
        yield from (f"mcp:{server}" for server in dig(keys, key) or ())


def _of_json(name: str, data: bytes) -> Iterator[str]:
    """A plugin's manifest, its hooks or its servers."""
    try:
        tree = read_json(name, data)
    except ConfigError:
        return
    hooks = dig(tree, "hooks", "hooks") or dig(tree, "hooks") or {}
    yield from (f"hook:{event}" for event in hooks if isinstance(hooks[event], list))
    servers = dig(tree, "mcpServers")
    if servers is None and name.endswith("mcp.json"):
        servers = tree
    yield from (f"mcp:{server}" for server in servers or ())


def _of_dependencies(name: str, data: bytes) -> Iterator[str]:
    """The servers that a skill asks Codex for."""
    from skilldb.parse.formats import read_yaml

    try:
        tools = dig(read_yaml(name, data), "dependencies", "tools", of=list)
    except ConfigError:
        return
    for tool in tools or ():
        if dig(tool, "type", of=str) == "mcp" and (server := dig(tool, "value", of=str)):
            yield f"mcp:{server}"
