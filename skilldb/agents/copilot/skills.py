"""What Copilot CLI makes of one skill or command: its name, its description, and if it loads."""

from skilldb.model import faults
from skilldb.model.fix import Reason, by_hand
from skilldb.model.layout import SINGLE_FILE, folder_name
from skilldb.model.skill import DISABLED, Skill, SkillFile
from skilldb.model.source import Source

_NO_NAME = faults.mask("name-case")
_NO_DESCRIPTION = faults.mask("no-description", "description-case") | faults.NO_HEADER
_WITHOUT_KEYS = faults.mask("header-without-keys")
_MISREAD_KEYS = faults.mask("stray-line", "key-spelling", "invalid-value") | faults.SWITCHES
_USER_INVOCABLE = faults.mask("model-only", "invocable-not-boolean")
_USER_ONLY, _MODEL_ONLY = faults.mask("user-only"), faults.mask("model-only")
_BLOCK_ENDS_HEADER = faults.mask("block-ends-header")
_LONGEST_NAME = 64
_LONGEST_DESCRIPTION = 1024
_DESCRIBING_LINES = 3


def reread(file: SkillFile) -> SkillFile:
    """The file with its header as the agent reads it."""
    name, description, bits = file.name, file.description, file.faults
    if bits & _WITHOUT_KEYS:  # It is as good as an empty one.
        name = description = None
        bits &= ~_MISREAD_KEYS
    # A key in another letter case is as good as absent.
    if bits & _NO_NAME:
        name = None
    if bits & _NO_DESCRIPTION:
        description = None
    if description and bits & _BLOCK_ENDS_HEADER:
        description = description.removesuffix("\n")
    if file.folder.startswith(SINGLE_FILE):  # A command has no such key.
        bits &= ~_USER_INVOCABLE
    if bits & _USER_ONLY:  # With both switches it is still listed.
        bits &= ~_MODEL_ONLY
    return file._replace(name=name, description=description, faults=bits)


def name_of(source: Source, file: SkillFile) -> str:
    name = folder_name(source, file.folder) if file.name is None else file.name
    return "-".join(name.split()) if " " in name else name


def _is_valid(name: str) -> bool:
    letters = name.replace("-", "").replace("_", "").replace(".", "").replace(":", "")
    return (
        len(name) <= _LONGEST_NAME and name.isascii() and name[:1].isalnum() and letters.isalnum()
    )


def finish(skill: Skill) -> None:
    if not _is_valid(skill.name):
        cause = "its name is not 1 to 64 ASCII letters, digits, -, _, . or :"
        skill.status, skill.reason = DISABLED, Reason("refused-header-name", cause)
    if skill.file.description is None:
        lines = [line.strip() for line in skill.content.split("\n")]
        prose = [line for line in lines if line and not line.startswith("#")]
        skill.description = " ".join(prose[:_DESCRIBING_LINES])[:_LONGEST_DESCRIPTION]
    if skill.faults & faults.NO_HEADER and skill.content.startswith("---"):
        cause = "its first line starts with ---, but opens no header"
        fix = by_hand("leave only --- on that line, or remove it", skill.location)
        skill.status, skill.reason = DISABLED, Reason("disabled", cause, fix)
