"""The MCP server: four tools, and the Skills extension. It needs the `mcp` extra."""

import base64
import json
import mimetypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote, unquote

from mcp import types
from mcp.extensions.skills import types as wire
from mcp.extensions.skills._frontmatter import parse_frontmatter
from mcp.extensions.skills.server import Skills
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.shared.exceptions import MCPError

from skilldb import __version__, limits
from skilldb.errors import NotFoundError, SkilldbError
from skilldb.fs.reading import sha256
from skilldb.lookup.answer import Answer
from skilldb.model.layout import SKILL_FILE
from skilldb.model.skill import Skill
from skilldb.serve.files import FileList, ServedSkill, list_files
from skilldb.serve.search import Hit, Searcher
from skilldb.text import well_formed

_PAGE = 100
_READ_ONLY = types.ToolAnnotations(read_only_hint=True)
# Clients ask the user before they call a tool that is not marked read-only.
_NEEDS_APPROVAL = types.ToolAnnotations(read_only_hint=False)
_APPROVAL_TOOL = "load_skill_with_approval"
_NOTES_KEY = "skilldb/notes"
_INSTRUCTIONS = (
    "Skills are instructions for particular tasks. Call search_skills with the task at hand, "
    "then load_skill for the best match, and read_skill_file for the files that it mentions. "
    f"For a skill whose permission is ask, use {_APPROVAL_TOOL} in place of both."
)

Look = Callable[[], Answer]


def _served(answer: Answer, name: str, approved: bool = False) -> ServedSkill:
    """The skill of this name. One whose permission is `ask` is given only if `approved`."""
    skill = answer.by_name.get(name)
    if skill is None or not answer.serves(skill):  # To an agent, a denied skill does not exist.
        raise NotFoundError(f"there is no skill named '{name}'; try search_skills")
    if skill.permission == "ask" and not approved:
        raise SkilldbError(
            f"the skill '{name}' needs the user's approval; use the {_APPROVAL_TOOL} tool"
        )
    return ServedSkill(answer, skill)


def _loadable(answer: Answer) -> list[Skill]:
    """Where an agent keeps duplicates, a name still loads only one of them."""
    return [skill for skill in answer.served if answer.by_name[skill.name] is skill]


@contextmanager
def _reported_as(error_type: Callable[[str], Exception]) -> Iterator[None]:
    try:
        yield
    except SkilldbError as error:
        raise error_type(well_formed(str(error))) from None


def _invalid(message: str) -> MCPError:
    return MCPError(code=types.INVALID_PARAMS, message=message)


def _header(data: bytes) -> dict[str, Any]:
    """A SKILL.md's header as written, or no fields if the extension cannot read it.

    A host parses the file itself and compares each field, so this uses the extension's parser
    and not skilldb's, which repairs headers and types some values differently.
    """
    try:
        return parse_frontmatter(data)
    except ValueError:
        return {}


def _root_uri(skill: Skill, header: dict[str, Any]) -> str:
    """What the URIs of a skill's files start with.

    The extension wants the header's name last. Where the agent knows the skill by another name,
    that one comes first, which also keeps apart two skills whose headers have one name.
    """
    root = f"skill://{quote(skill.name, safe='')}/"
    written = header.get("name")
    if written != skill.name and wire.is_skill_name(written):
        return f"{root}{written}/"
    return root


def _current_root_uri(served: ServedSkill) -> str:
    return _root_uri(served.skill, _header(served.read(SKILL_FILE)))


def _contents(
    served: ServedSkill, path: str, uri: str | None = None
) -> types.TextResourceContents | types.BlobResourceContents:
    data = served.read(path)
    uri = uri or _current_root_uri(served) + quote(path)
    kind = "text/markdown" if path.endswith(".md") else mimetypes.guess_type(path)[0]
    text = data.decode(errors="replace")
    if "\0" not in text and text.encode() == data:
        return types.TextResourceContents(uri=uri, mime_type=kind or "text/plain", text=text)
    blob = base64.b64encode(data).decode()
    return types.BlobResourceContents(
        uri=uri, mime_type=kind or "application/octet-stream", blob=blob
    )


def _resource(uri: str, data: bytes) -> wire.SkillResource:
    return wire.SkillResource(uri=uri, digest=f"sha256:{sha256(data)}", size=len(data))


def _entry(served: ServedSkill, files: FileList) -> wire.Skill | None:
    """None for a skill that the extension's stricter rules do not allow. The tools serve it."""
    try:
        text = served.read(SKILL_FILE)
    except NotFoundError:
        return None
    header = _header(text)
    root = _root_uri(served.skill, header)
    resources = [_resource(root + SKILL_FILE, text)]
    notes = list(files.notes)
    room = wire.MAX_TOTAL_SIZE - len(text)
    for path in files.paths:
        if "\\" in path:  # The extension takes a backslash for a separator.
            continue
        try:
            data = served.read_listed(path)
        except NotFoundError:
            continue
        room -= len(data)
        if room < 0:
            notes.append(f"the list is cut at {wire.MAX_TOTAL_SIZE >> 20} MiB of files")
            break
        resources.append(_resource(root + quote(path), data))
    try:
        entry = wire.Skill(uri=root + SKILL_FILE, frontmatter=header, resources=resources)
    except ValueError:
        return None
    if notes:
        entry.meta = {_NOTES_KEY: [well_formed(note) for note in notes]}
    return entry


def _entries(answer: Answer, skills: list[ServedSkill]) -> list[wire.Skill]:
    lists = list_files(answer, skills, wire.MAX_RESOURCES_PER_SKILL - 1)  # SKILL.md is one.
    return [entry for entry in map(_entry, skills, lists, strict=True) if entry]


class _SkillsExtension(Skills):
    def __init__(self, look: Look) -> None:
        super().__init__(list_skills=self._list, get_skill=self._get)
        self._look = look

    async def _list(self, _: Any, params: wire.ListSkillsRequestParams) -> wire.ListSkillsResult:
        with _reported_as(_invalid):
            answer = self._look()
            allowed = [skill for skill in _loadable(answer) if skill.permission != "ask"]
            # The cursor is a name, so that a change between pages neither skips nor repeats.
            rest = [skill for skill in allowed if skill.name > (params.cursor or "")]
            entries = _entries(answer, [ServedSkill(answer, skill) for skill in rest[:_PAGE]])
        cursor = rest[_PAGE - 1].name if len(rest) > _PAGE else None
        return wire.ListSkillsResult(skills=entries, next_cursor=cursor)

    async def _get(self, _: Any, params: wire.GetSkillRequestParams) -> wire.GetSkillResult:
        with _reported_as(_invalid):
            answer = self._look()
            served, _ = _locate(answer, params.uri)
            entries = _entries(answer, [served])
        if not entries or entries[0].uri != params.uri:
            raise _invalid("the extension cannot describe this skill; use the load_skill tool")
        return wire.GetSkillResult(skill=entries[0])

    async def read_resource(
        self, ctx: Any, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult | None:
        if not params.uri.startswith("skill://"):
            return None
        with _reported_as(_invalid):
            served, path = _locate(self._look(), params.uri)
            return types.ReadResourceResult(contents=[_contents(served, path, params.uri)])


def _locate(answer: Answer, uri: str) -> tuple[ServedSkill, str]:
    """The skill that a URI names, and the path in it."""
    name, _, path = uri.removeprefix("skill://").partition("/")
    served = _served(answer, unquote(name))
    root = _current_root_uri(served)
    if uri.startswith(root):
        path = uri.removeprefix(root)
    return served, unquote(path)


def _match(hit: Hit) -> dict[str, str]:
    """One result of search_skills."""
    skill = hit.skill
    description = skill.description
    if len(description) > limits.LISTED_DESCRIPTION:
        description = description[: limits.LISTED_DESCRIPTION - 1] + "…"
    match = {"name": skill.name, "description": description, "snippet": hit.snippet}
    if skill.permission == "ask":
        match |= {"permission": "ask", "load_with": _APPROVAL_TOOL}
    return match


def _loaded(answer: Answer, served: ServedSkill) -> list[str]:
    """A skill's body, then JSON about its folder and files."""
    skill = served.skill
    (files,) = list_files(answer, [served], limits.LISTED_FILES)
    about = {
        "folder": skill.directory,
        "sha256": skill.sha256,
        "files": files.paths,
        "permission": skill.permission,
    }
    if files.notes:
        about["notes"] = files.notes
    return [skill.content, json.dumps(about)]


def serve(searcher: Searcher, look: Look) -> None:
    server = MCPServer(
        "skilldb",
        instructions=_INSTRUCTIONS,
        version=__version__,
        extensions=[_SkillsExtension(look)],
        log_level="WARNING",
    )
    # The tools are coroutines because handing a call to a thread would take longer than the call.
    tool = server.tool(annotations=_READ_ONLY, structured_output=False)

    @tool
    async def search_skills(query: str, limit: int = 10) -> list[str]:
        """Find skills for a task, the best first. The query may be keywords or a sentence."""
        limit = max(1, min(limit, limits.LISTED_MATCHES))
        with _reported_as(ToolError):
            # One more than is shown, to know whether the list is whole.
            hits = searcher._replace(seal_ask=True).search(_loadable(look()), query, limit + 1)
        answer = [json.dumps([_match(hit) for hit in hits[:limit]], ensure_ascii=False)]
        if len(hits) > limit:
            answer.append(
                f"More skills match: the list is cut at {limit}. "
                f"Narrow the query, or ask for up to {limits.LISTED_MATCHES}."
            )
        return answer

    @tool
    async def load_skill(name: str) -> list[str]:
        """Get a skill's instructions, then its folder and the names of its supporting files."""
        with _reported_as(ToolError):
            answer = look()
            return _loaded(answer, _served(answer, name))

    @tool
    async def read_skill_file(name: str, path: str) -> types.EmbeddedResource:
        """Read one of a skill's supporting files, by its path in the skill's folder."""
        with _reported_as(ToolError):
            return types.EmbeddedResource(resource=_contents(_served(look(), name), path))

    @server.tool(name=_APPROVAL_TOOL, annotations=_NEEDS_APPROVAL, structured_output=False)
    async def load_with_approval(name: str, path: str = "") -> list[str] | types.EmbeddedResource:
        """Load a skill whose permission is ask, or with a path read one of its files.

        The user must approve the call. For other skills, use load_skill and read_skill_file.
        """
        with _reported_as(ToolError):
            answer = look()
            served = _served(answer, name, approved=True)
            if path:
                return types.EmbeddedResource(resource=_contents(served, path))
            return _loaded(answer, served)

    with suppress(BrokenPipeError):  # The client left without waiting for its answer.
        server.run("stdio")
