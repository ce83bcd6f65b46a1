"""What Claude Code makes of one skill or command: its name, its description, and who may use it."""

import json
import re
from itertools import groupby

from skilldb.model import faults
from skilldb.model.fix import USER_ONLY, Fix, Reason, by_hand
from skilldb.model.layout import SINGLE_FILE, as_text, folder_name, skill_path
from skilldb.model.skill import DEFERRED, DISABLED, Skill, SkillFile
from skilldb.model.source import COMMANDS, Source

_RESERVED = "anthropic-skills"
_BODY_DESCRIPTION = 100
_NEEDS_PATHS = faults.mask("needs-paths")
_WHEN_TO_USE = faults.mask("when-to-use")


def reread(file: SkillFile) -> SkillFile:
    """The file with its header as `parse.lenient` reads it."""
    if file.lenient is None:
        return file
    name, description, switches = json.loads(file.lenient)
    bits = file.faults & ~faults.SWITCHES | switches
    return file._replace(name=name, description=description, faults=bits)


def name_of(source: Source, file: SkillFile) -> str:
    """A skill goes by its folder, and a command by its path."""
    if source.walk == COMMANDS and file.folder:
        path = file.folder
        if path.startswith(SINGLE_FILE):
            path = skill_path(path).removesuffix(".md")
        return as_text(path).replace("/", ":")
    if not source.plugin:
        return folder_name(source, file.folder)
    # Where a plugin's path is the skill itself, the header's name comes first.
    name = file.name if file.name and not file.folder else folder_name(source, file.folder)
    return re.sub(r"[^A-Za-z0-9_-]", "-", name)


def finish(skill: Skill) -> None:
    """Describe a skill that was just made, and take it out of effect if the agent would."""
    file = skill.file
    description = skill.description.strip() or _described_by_body(skill)
    skill.description = as_listed(description)

    if " " in skill.name and not _has_second_name(skill):
        if skill.invoked_by == "user":
            cause = "its header keeps it from the model, and the user cannot type its name"
            skill.status, skill.reason = DISABLED, Reason("refused", cause)
        skill.invoked_by = "model"

    if skill.origin.plugin:
        if not (file.description or file.faults & _WHEN_TO_USE):
            cause = "a plugin's skill needs a description to be offered to the model"
            if skill.invoked_by == "model":
                skill.status = DISABLED  # Nobody is left who may invoke it.
            skill.invoked_by = "user"
            skill.reason = Reason(USER_ONLY, cause, by_hand("add a description", skill.location))
    elif refusal := _refusal(skill.name, file.name):
        skill.status, skill.reason = DISABLED, refusal
    elif file.faults & _NEEDS_PATHS and skill.origin.walk != COMMANDS:
        cause = "it loads only once a file that matches its paths is touched"
        skill.status = DEFERRED
        skill.reason = Reason("needs-paths", cause, Fix("header", skill.location, key=("paths",)))


def _has_second_name(skill: Skill) -> bool:
    """A space ends a slash command's name, but a skill's header may give one that can be typed."""
    second_name = None if skill.origin.walk == COMMANDS else skill.file.name
    return bool(second_name and " " not in second_name)


def as_listed(text: str) -> str:
    return _on_one_line(text).replace("<", "&lt;").replace(">", "&gt;")


def _on_one_line(text: str) -> str:
    """Each run of control and invisible characters becomes one space."""
    if text.isprintable():
        return text
    if text.replace("\n", "").isprintable():  # As in a block of YAML.
        return re.sub("\n+", " ", text)
    import unicodedata

    def is_unseen(character: str) -> bool:
        return unicodedata.category(character) in ("Cc", "Cf", "Zl", "Zp")

    runs = groupby(text, is_unseen)
    return "".join(" " if unseen else "".join(run) for unseen, run in runs)


def _described_by_body(skill: Skill) -> str:
    if skill.faults & faults.PRIVATE:
        return ""
    return first_line_of(skill.whole_text) or _placeholder(skill)


def first_line_of(text: str) -> str:
    """What serves as the description of a file that has none."""
    from skilldb.parse.lenient import split

    _, body = split(text)
    line = body.strip().partition("\n")[0].strip()
    line = re.sub(r"^#+\s+(?=.)", "", line)
    if len(line) > _BODY_DESCRIPTION:
        return line[: _BODY_DESCRIPTION - 3] + "..."
    return line


def _placeholder(skill: Skill) -> str:
    """The description of a file with nothing to describe it by."""
    if skill.origin.plugin:
        return "Plugin command" if skill.is_single_file else "Plugin skill"
    return "Custom command" if skill.origin.walk == COMMANDS else "Skill"


def _refusal(name: str, header_name: str | None) -> Reason | None:
    if name.lower() == "synced":
        return Reason("refused", "the folder name synced is reserved")
    if name.partition(":")[0] == _RESERVED:
        return Reason("refused", f"the name {_RESERVED} is reserved")
    if header_name and header_name.partition(":")[0] == _RESERVED:
        return Reason("refused-header-name", f"the name {_RESERVED} is reserved")
    if "<" in name or ">" in name or not name.isprintable():
        return Reason("refused", "its folder's name holds <, > or an invisible character")
    if " " in name and name != " ".join(name.split()):
        return Reason("refused", "its folder's name has irregular spacing")
    return None
