"""Uses in transcripts. scripts/try_usage.py checks these shapes on the real agents."""

import json
import os
import sqlite3
from contextlib import closing

import pytest

from skilldb import limits

MARKER = "words-of-the-conversation"
TIME = "2026-03-01T10:00:00.000Z"
CLAUDE = "~/.claude/projects/repo/session.jsonl"


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def said(world, kind, content, **more):
    own = {"type": kind, "sessionId": "s", "cwd": str(world.repo), "timestamp": TIME}
    return own | {"message": {"content": content}} | more


def called(world, call_id, name, folder=None):
    call = {"type": "tool_use", "id": call_id, "name": "Skill"}
    call["input"] = {"skill": name, "args": MARKER}
    text = f"Base directory for this skill: {world.path(folder)}\n\n" if folder else ""
    return [
        said(world, "assistant", [call]),
        said(world, "user", [{"type": "tool_result", "tool_use_id": call_id}]),
        said(world, "user", [{"text": text + MARKER}], isMeta=True, sourceToolUseID=call_id),
    ]


def typed(world, name):
    return said(world, "user", f"<command-name>/{name}</command-name>{MARKER}", uuid=name)


def old_skill(world, folder):
    os.utime(world.skill(folder), (0, 1_600_000_000))


def counted(world, **options):
    rows = world.ask("usage", **options).skills
    assert MARKER.encode() not in world.db.read_bytes()
    return {world.short(row.skill.real): row.uses or row.verdict for row in rows}


def test_a_use_belongs_to_the_copy_that_was_loaded_and_counts_once(world):
    for folder in (".claude/skills/a", "~/.claude/skills/a", ".claude/skills/idle"):
        old_skill(world, folder)
    world.skill(".claude/skills/new")
    world.write(".claude/commands/c.md", "A command.\n")
    failed = called(world, "3", MARKER)[:2]
    failed[1]["message"]["content"][0]["is_error"] = True
    transcript = lines(
        *called(world, "1", "a", ".claude/skills/a"),
        *called(world, "2", "a"),
        *failed,
        typed(world, "c"),
        said(world, "user", MARKER, isMeta=True),
        typed(world, "idle"),  # As a built-in command: no text follows.
        said(world, "user", MARKER),
    )
    world.write(CLAUDE, transcript)
    world.write("~/.claude/projects/repo/resumed.jsonl", transcript)
    expected = {
        ".claude/skills/a": 2,
        ".claude/commands/c.md": 1,
        "~/.claude/skills/a": "unused",
        ".claude/skills/idle": "unused",
        ".claude/skills/new": "too-new",
    }
    assert counted(world) == counted(world) == expected
    found = world.json("usage")
    assert found["since"] == found["skills"][0]["last_used"] == "2026-03-01T10:00:00Z"
    assert [row["by"] for row in found["skills"][:2]] == [
        {"model": 2, "user": 0},
        {"model": 0, "user": 1},
    ]
    assert found["skills"][2]["listing_tokens"] > 0
    assert not any(row.uses for row in world.ask("usage", since="2026-03-02").skills)


def test_uses_outlive_their_transcripts(world):
    old_skill(world, ".agents/skills/a")
    world.link(".claude/skills/a", "../../.agents/skills/a")
    file = world.write(CLAUDE, lines(*called(world, "1", "a", ".claude/skills/a")))
    assert world.ask("provenance", "a").last_used is None  # Only `usage` reads transcripts.
    assert counted(world) == {".agents/skills/a": 1}
    file.unlink()
    assert counted(world) == {".agents/skills/a": 1}
    when = "2026-03-01T10:00:00Z"
    assert (
        world.ask("provenance", "a").last_used == world.ask("where", name="a")[0].last_used == when
    )
    assert world.ask("sql", "SELECT time, agent, folder, name, kind FROM uses").rows == [
        (when, "claude", str(world.repo), "a", "model")
    ]


def test_a_transcript_may_be_cut_anywhere_and_go_on(world):
    old_skill(world, ".claude/skills/a")
    whole = lines(*called(world, "1", "a", ".claude/skills/a"), *called(world, "2", "a"))
    for end in (*range(20, len(whole), 97), len(whole)):
        world.write(CLAUDE, whole[:end])
        usage = world.ask("usage")
        assert bool(usage.unread) == (whole[:end].rstrip()[-1] != "}" or not is_json(whole[:end]))
        assert usage.skills[0].verdict in ("used", "unknown") or not usage.unread
    assert counted(world) == {".claude/skills/a": 2}


def is_json(text):
    try:
        return bool(json.loads(text.splitlines()[-1]))
    except ValueError:
        return False


@pytest.mark.parametrize(
    "text",
    ['{"type": "user", "sessionId": "s"}\n{"type": "assis\n', '{"version": 99}\n', "\0\1\2\n"],
)
def test_what_is_not_understood_never_passes_for_unused(world, text):
    old_skill(world, ".claude/skills/a")
    assert counted(world) == {".claude/skills/a": "unknown"}
    world.write("~/.claude/projects/repo/sound.jsonl", lines(said(world, "user", MARKER)))
    assert counted(world) == {".claude/skills/a": "unused"}
    file = world.write(CLAUDE, text)
    assert counted(world) == counted(world) == {".claude/skills/a": "unknown"}
    assert str(file) in world.run("usage", status=3).stderr


def test_a_huge_line_is_passed_over_unless_it_may_be_a_use(world, monkeypatch):
    monkeypatch.setattr(limits, "TRANSCRIPT_RECORD_BYTES", 2000)
    old_skill(world, ".claude/skills/a")
    records = [said(world, "user", "x" * 9000), *called(world, "1", "a", ".claude/skills/a")]
    world.write(CLAUDE, lines(*records))
    assert (counted(world), world.codes) == ({".claude/skills/a": 1}, [])
    records[0]["name"] = "Skill"
    world.write("~/.claude/projects/repo/other.jsonl", lines(*records))
    assert [each.records for each in world.ask("usage").unread] == [1]


def test_the_other_agents_records(world):
    old_skill(world, ".agents/skills/a")
    folder, repo = str(world.path(".agents/skills/a")), str(world.repo)

    def read(call_id, status):
        command = {"type": "read", "name": "SKILL.md", "path": ".agents/skills/a/SKILL.md"}
        item = {
            "id": call_id,
            "cwd": world.repo.as_uri(),
            "parsed_cmd": [command],
            "status": status,
        }
        return {"type": "event_msg", "payload": {"type": "item_completed", "item": item}}

    text = f"<skill>\n<name>a</name>\n<path>{folder}/SKILL.md</path>\n{MARKER}"
    codex = [
        {"type": "session_meta", "payload": {"id": "s", "cwd": repo}},
        {"type": "response_item", "payload": {"role": "user", "content": [{"text": text}]}},
        read("1", "completed"),
        read("2", "failed"),
    ]
    data = {
        "name": "a",
        "path": f"{folder}/SKILL.md",
        "content": MARKER,
        "trigger": "agent-invoked",
    }
    copilot = [{"type": "skill.invoked", "data": data, "id": "1"}]
    call = {"id": "1", "name": "activate_skill", "args": {"name": "a"}}
    call["resultDisplay"] = f"Loaded from `{folder}`"
    statuses = ("scheduled", "success", "success")
    gemini = [{"type": "gemini", "toolCalls": [call | {"status": each}]} for each in statuses]
    for file, records in {
        "~/.codex/sessions/2026/03/01/rollout-1.jsonl": codex,
        "~/.copilot/session-state/s/events.jsonl": copilot,
        "~/.gemini/tmp/repo/chats/session-1.jsonl": gemini,
    }.items():
        world.write(file, lines(*(each | {"timestamp": TIME} for each in records)))

    database = world.write("~/.local/share/opencode/opencode.db", "")
    state = {"status": "completed", "input": {"name": "a"}, "metadata": {"dir": folder}}
    part = json.dumps({"type": "tool", "tool": "skill", "state": state | {"output": MARKER}})
    with closing(sqlite3.connect(database, isolation_level=None)) as connection:
        connection.execute("PRAGMA journal_mode = wal")
        connection.execute("CREATE TABLE session AS SELECT 's' AS id, ? AS directory", (repo,))
        connection.execute("CREATE TABLE part (id, session_id, time_created, time_updated, data)")
        connection.execute("INSERT INTO part VALUES ('1', 's', 1772359200000, 1, ?)", (part,))

    assert counted(world) == counted(world) == {".agents/skills/a": 5}
    (row,) = world.ask("usage").skills
    assert row.used_in == {"codex": 2, "copilot": 1, "gemini": 1, "opencode": 1}
    assert (row.by, os.listdir(database.parent)) == ({"model": 4, "user": 1}, ["opencode.db"])


def test_text_that_only_looks_like_a_path_is_not_stored(world):
    world.write(".claude/commands/c.md", "Base directory: $ARGUMENTS\n")
    text = said(world, "user", f"Base directory: /srv {MARKER}", isMeta=True)
    world.write(CLAUDE, lines(typed(world, "c"), text))
    assert counted(world) == {".claude/commands/c.md": 1}


def test_a_period_that_was_dropped_or_never_seen_is_not_observed(world):
    old_skill(world, ".claude/skills/a")
    world.write(CLAUDE, lines(*called(world, "1", "a", ".claude/skills/a")))
    assert counted(world, since="2999-01-01") == {".claude/skills/a": "unknown"}
    world.ask("db_gc", older_than="2026-04-01T00:00:00Z")
    usage = world.ask("usage")
    assert (usage.since, usage.agents["cursor"]) == ("2026-04-01T00:00:00Z", None)
