"""The result of a lookup, and the ways to ask about it."""

from collections.abc import Iterable
from functools import cached_property

from skilldb.agents.config_reader import ConfigReader
from skilldb.errors import NotFoundError
from skilldb.lookup import merge, warnings
from skilldb.lookup.precedence import DUPLICATE, TIE
from skilldb.lookup.resolve import Resolution
from skilldb.lookup.sync import Synced
from skilldb.model import faults
from skilldb.model.context import Context
from skilldb.model.problems import Problem, problem
from skilldb.model.skill import ACTIVE, Skill
from skilldb.model.source import Source


class Answer:
    """A resolution for each agent and folder that was asked about, and what they rest on."""

    def __init__(
        self,
        context: Context,
        config: ConfigReader,
        synced: Synced,
        resolutions: list[Resolution],
        problems: Iterable[Problem] = (),
    ) -> None:
        self.context = context
        self.config = config
        self.synced = synced
        self.resolutions = resolutions
        self.skipped_packages: list[str] = []  # They have no resolution: their config is broken.

        found = [*problems, *config.problems]
        found += warnings.of_missing_paths((each.plan for each in resolutions), config)
        self.agents = list(dict.fromkeys(each.plan.agent.name for each in resolutions))
        self.is_merged = len(self.agents) > 1 and not context.fence
        if self.is_merged:
            found += merge.problems_of(resolutions, config)
        else:
            for resolution in resolutions:
                found += resolution.problems
                found += [each for _, each in resolution.file_problems]
        self.problems = list(dict.fromkeys(found))

    @property
    def repository(self) -> str | None:
        return self.config.worktree(self.context.cwd)

    @cached_property
    def sources(self) -> list[Source]:
        """Every source that was searched, once."""
        return list(dict.fromkeys(s for each in self.resolutions for s in each.plan.sources))

    @cached_property
    def files(self) -> list[Skill]:
        """Every file, once for each path. Only a resolution can say whether one is in effect."""
        found: dict[tuple[str, str], Skill] = {}
        for resolution in self.resolutions:
            for skill in resolution.candidates:
                found.setdefault((skill.origin.path, skill.file.folder), skill)
        return list(found.values())

    # The rest is for an answer about one folder.

    @cached_property
    def candidates(self) -> list[Skill]:
        """Every file, by name, the strongest first. For several agents, every real file."""
        if self.is_merged:
            return merge.rows_of(self.resolutions)
        (resolution,) = self.resolutions
        return resolution.candidates

    @cached_property
    def skills(self) -> list[Skill]:
        """Those in effect."""
        return [skill for skill in self.candidates if skill.status == ACTIVE]

    @cached_property
    def by_name(self) -> dict[str, Skill]:
        """What each name stands for. Where agents differ, the first in `agents` decides."""
        if not self.is_merged:
            return {skill.name: skill for skill in reversed(self.skills)}
        rows = {row.real: row for row in self.skills}
        found = {}
        for name, (first, *_) in self._in_effect.items():
            row = rows[first.real]
            found[name] = row if row.name == name else row.replace(name=name)
        return found

    def choice_made(self, picked: Skill) -> Problem | None:
        """A warning, if other agents have other content under this skill's name."""
        others = self._in_effect[picked.name] if self.is_merged else ()
        rivals = [f"{s.agents[0]} has {s.location}" for s in others if s.sha256 != picked.sha256]
        if not rivals or picked.agents == tuple(dict.fromkeys(s.agents[0] for s in others)):
            return None
        detail = f"this is {picked.agents[0]}'s '{picked.name}'; {', '.join(rivals)}"
        return problem("agents-differ", picked.location, 0, detail)

    @cached_property
    def _in_effect(self) -> dict[str, list[Skill]]:
        """Each agent's skills in effect, by name."""
        found: dict[str, list[Skill]] = {}
        for resolution in self.resolutions:
            for skill in resolution.candidates:
                if skill.status == ACTIVE:
                    found.setdefault(skill.name, []).append(skill)
        return found

    @cached_property
    def served(self) -> list[Skill]:
        """Those that a model may be given. Across agents, that is one for each name."""
        skills = self.skills
        if self.is_merged:
            skills = [skill for skill in skills if self.by_name[skill.name] is skill]
        else:
            skills, _ = offered_to_model(self.resolutions[0])
        return [skill for skill in skills if self.serves(skill)]

    @staticmethod
    def serves(skill: Skill) -> bool:
        is_withheld = skill.permission == "deny" or skill.invoked_by == "user"
        return not (is_withheld or skill.file.faults & faults.PRIVATE)

    @cached_property
    def denied_folders(self) -> list[str]:
        denied = [skill for skill in self.candidates if skill.permission == "deny"]
        return [self.config.real(skill.whole) for skill in denied]

    def problems_about(self, name: str | None) -> list[Problem]:
        """Those that bear on one name: its own files', and all that are about no single file."""
        if name is None or not self.problems:
            return self.problems
        return [each for each in self.problems if self._names_by_path.get(each.path, name) == name]

    @cached_property
    def _names_by_path(self) -> dict[str, str]:
        names: dict[str, str] = {}
        for resolution in reversed(self.resolutions):
            names.update((skill.location, skill.name) for skill in resolution.candidates)
        return names

    def not_found(self, name: str) -> NotFoundError:
        """The error for a name that is not in effect, with the best hint there is."""
        from unicodedata import normalize

        hint = "`skilldb why` looks for the cause"
        if near := near_names(name, self.by_name):
            hint = f"did you mean {', '.join(near)}?"
        for known in self.by_name:
            if normalize("NFC", known) == normalize("NFC", name):
                hint = f"one looks the same, but is spelled {known!a} and not {name!a}"
        return NotFoundError(f"no skill named '{name}' is in effect here; {hint}")


def near_names(name: str, among: Iterable[str]) -> list[str]:
    import difflib

    names = {known.casefold(): known for known in among}
    return [names[near] for near in difflib.get_close_matches(name.casefold(), names, n=3)]


def offered_to_model(resolution: Resolution) -> tuple[list[Skill], list[Skill]]:
    """The skills that an agent's model may invoke, and those in effect that only the user may."""
    runners_up: dict[str, Skill] = {}  # For each name, the strongest that is shadowed.
    if resolution.plan.agent.offers_runner_up:
        for skill in resolution.candidates:
            if skill.reason and skill.reason.code in (DUPLICATE, TIE) and Answer.serves(skill):
                runners_up.setdefault(skill.name, skill)
    offered, withheld = [], []
    for skill in resolution.candidates:
        if skill.status != ACTIVE:
            continue
        if skill.invoked_by != "user":
            offered.append(skill)
            continue
        withheld.append(skill)
        if skill.name in runners_up and not skill.reason:  # Its header, and not a setting, says so.
            offered.append(runners_up[skill.name])
    return offered, withheld
