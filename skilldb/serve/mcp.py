"""The MCP server: three tools, and the Skills extension. It needs the `mcp` extra."""

import base64
import json
import mimetypes
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote, unquote

from mcp import types
from mcp.extensions.skills import types as wire
from mcp.extensions.skills.server import Skills
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.shared.exceptions import MCPError

from skilldb import __version__
from skilldb.discovery.reading import sha256
from skilldb.discovery.walk import SKILL_FILE
from skilldb.errors import NotFoundError, SkilldbError
from skilldb.lookup.session import Session
from skilldb.lookup.skill import Skill
from skilldb.lookup.view import View
from skilldb.serve.files import Served
from skilldb.serve.search import search
from skilldb.text import well_formed

_PAGE = 100
_READ_ONLY = types.ToolAnnotations(read_only_hint=True)
_INSTRUCTIONS = (
    "Skills are instructions for particular tasks. Call search_skills with the task at hand, "
    "then load_skill for the best match, and read_skill_file for the files that it mentions."
)

Look = Callable[[], View]


def _served(look: Look, name: str) -> Served:
    view = look()
    skill = view.by_name.get(name)
    if skill is None or not view.serves(skill):  # To an agent, a denied skill does not exist.
        raise NotFoundError(f"there is no skill named '{name}'; try search_skills")
    return Served(view, skill)


def _loadable(view: View) -> list[Skill]:
    """Where an agent keeps duplicates, a name still loads only one of them."""
    return [skill for skill in view.served if view.by_name[skill.name] is skill]


@contextmanager
def _reported_as(error_type: Callable[[str], Exception]) -> Iterator[None]:
    try:
        yield
    except SkilldbError as error:
        raise error_type(well_formed(str(error))) from None


def _invalid(message: str) -> MCPError:
    return MCPError(code=types.INVALID_PARAMS, message=message)


def _uri(name: str, path: str) -> str:
    return f"skill://{quote(name, safe='')}/{quote(path)}"


def _contents(served: Served, path: str) -> types.TextResourceContents | types.BlobResourceContents:
    data, uri = served.read(path), _uri(served.skill.name, path)
    kind = "text/markdown" if path.endswith(".md") else mimetypes.guess_type(path)[0]
    text = data.decode(errors="replace")
    if "\0" not in text and text.encode() == data:
        return types.TextResourceContents(uri=uri, mime_type=kind or "text/plain", text=text)
    blob = base64.b64encode(data).decode()
    return types.BlobResourceContents(
        uri=uri, mime_type=kind or "application/octet-stream", blob=blob
    )


def _entry(served: Served) -> wire.Skill | None:
    """None for a skill that the extension's stricter rules do not allow. The tools serve it."""
    skill, resources = served.skill, []
    for path in served.names():
        try:
            data = served.read(path)
        except NotFoundError:
            continue
        if "\\" not in path:
            digest, uri = f"sha256:{sha256(data)}", _uri(skill.name, path)
            resources.append(wire.SkillResource(uri=uri, digest=digest, size=len(data)))
    header = {"name": skill.name, "description": skill.description, **skill.metadata}
    try:
        return wire.Skill(uri=_uri(skill.name, SKILL_FILE), frontmatter=header, resources=resources)
    except ValueError:
        return None


class _SkillsExtension(Skills):
    def __init__(self, look: Look) -> None:
        super().__init__(list_skills=self._list, get_skill=self._get)
        self._look = look

    async def _list(self, _: Any, params: wire.ListSkillsRequestParams) -> wire.ListSkillsResult:
        with _reported_as(_invalid):
            view = self._look()
            # The cursor is a name, so that a change between pages neither skips nor repeats.
            rest = [skill for skill in _loadable(view) if skill.name > (params.cursor or "")]
            entries = [entry for skill in rest[:_PAGE] if (entry := _entry(Served(view, skill)))]
        cursor = rest[_PAGE - 1].name if len(rest) > _PAGE else None
        return wire.ListSkillsResult(skills=entries, next_cursor=cursor)

    async def _get(self, _: Any, params: wire.GetSkillRequestParams) -> wire.GetSkillResult:
        with _reported_as(_invalid):
            entry = _entry(self._locate(params.uri)[0])
        if entry is None or entry.uri != params.uri:
            raise _invalid("the extension cannot describe this skill; use the load_skill tool")
        return wire.GetSkillResult(skill=entry)

    async def read_resource(
        self, ctx: Any, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult | None:
        if not params.uri.startswith("skill://"):
            return None
        with _reported_as(_invalid):
            return types.ReadResourceResult(contents=[_contents(*self._locate(params.uri))])

    def _locate(self, uri: str) -> tuple[Served, str]:
        name, _, path = uri.removeprefix("skill://").partition("/")
        return _served(self._look, unquote(name)), unquote(path)


def serve(session: Session, look: Look) -> None:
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
    async def search_skills(query: str, limit: int = 10) -> str:
        """Find skills for a task, the best first. The query may be keywords or a sentence."""
        with _reported_as(ToolError):
            hits = search(session, _loadable(look()), query, max(1, min(limit, 100)))
        found = [{"name": s.name, "description": s.description, "snippet": p} for s, _, p in hits]
        return json.dumps(found, ensure_ascii=False)

    @tool
    async def load_skill(name: str) -> list[str]:
        """Get a skill's instructions, then its folder and the names of its supporting files."""
        with _reported_as(ToolError):
            served = _served(look, name)
            skill = served.skill
            supporting = [path for path in served.names() if path != SKILL_FILE]
            about = {"folder": skill.directory, "sha256": skill.sha256, "files": supporting}
            return [skill.content, json.dumps(about | {"permission": skill.permission})]

    @tool
    async def read_skill_file(name: str, path: str) -> types.EmbeddedResource:
        """Read one of a skill's supporting files, by its path in the skill's folder."""
        with _reported_as(ToolError):
            return types.EmbeddedResource(resource=_contents(_served(look, name), path))

    try:
        server.run("stdio")
    except* BrokenPipeError:
        pass  # The client left without waiting for its answer.
