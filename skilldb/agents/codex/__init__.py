"""Codex, as of 0.177.4. `plugins` finds what its plugins add."""

from os.path import normcase

from skilldb import diskpath
from skilldb.agents.codex.plugins import plugin_source, prefixes
from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.declaration import Agent, SearchPlan
from skilldb.agents.system_folders import PROGRAM_DATA, on_this_system
from skilldb.errors import ConfigError
from skilldb.model import faults
from skilldb.model.context import Context
from skilldb.model.fix import USER_ONLY, Fix, Reason
from skilldb.model.layout import folder_name
from skilldb.model.problems import Problem, problem
from skilldb.model.skill import Skill, SkillFile
from skilldb.model.source import HIDDEN, Keys, Reach, Source, SourceKind
from skilldb.parse.formats import dig, present, read_toml, read_yaml

_NO_NAME = faults.mask("name-case")

# What each [[skills.config]] table selects, a name or a real path, with its verdict.
_Rules = dict[str, tuple[int, bool]]  # The table's position, and whether it enables.
_SYSTEM = on_this_system(
    linux="/etc/codex", macos="/etc/codex", windows=f"{PROGRAM_DATA}/OpenAI/Codex"
)


def _read_config(path: str, data: bytes) -> Keys:
    tree = read_toml(path, data)
    rules = []
    for rule in dig(tree, "skills", "config", of=list) or ():
        if dig(rule, "enabled", of=bool) is None:
            raise ConfigError(path, 0, "each [[skills.config]] needs enabled = true or false")
        selectors = {key: dig(rule, key, of=str) for key in ("name", "path")}
        rules.append(present(**selectors, enabled=rule["enabled"]))
    markers = dig(tree, "project_root_markers", of=list)
    plugins = {}
    for name, table in (dig(tree, "plugins") or {}).items():
        plugins[name] = dig(table, "enabled", of=bool) is not False
    trust = {}
    for folder, table in (dig(tree, "projects") or {}).items():
        trust[folder] = dig(table, "trust_level", of=str)
    return present(
        rules=rules or None,
        markers=markers and [str(marker) for marker in markers],
        plugins=plugins or None,
        plugins_on=dig(tree, "features", "plugins", of=bool),
        trust=trust or None,
        offers=dig(tree, "skills", "include_instructions", of=bool),
        _listing=present(
            window=dig(tree, "model_context_window", of=int),
            budget=dig(tree, "skills", "max_context_tokens", of=int),
            omits_descriptions=dig(tree, "features", "omit_skill_descriptions", of=bool),
        ),
    )


def _read_policy(path: str, data: bytes) -> Keys:
    """A skill's agents/openai.yaml."""
    try:
        policy = dig(read_yaml(path, data), "policy")
    except ConfigError:
        return {}
    products = [str(product).lower() for product in dig(policy, "products", of=list) or ()]
    is_explicit = dig(policy, "allow_implicit_invocation", of=bool) is False
    # It is one of the skill's files, whose edits are reported already.
    return present(products=products or None, _user_only=is_explicit or None)


def _sources(context: Context, home: str, walk: list[str]) -> list[Source]:
    """The order decides nothing for Codex. The nearest comes last, so that `show` picks it."""
    kinds: dict[str, SourceKind] = {}
    for folder in walk:
        kinds |= {f"{folder}/.codex": "project", f"{folder}/.agents": "project"}
    kinds |= {home: "home", f"{context.home}/.agents": "home", _SYSTEM: "system"}
    sources = []
    for folder, kind in reversed(kinds.items()):
        if kind == "project" or not context.no_home:
            sources.append(Source(kind, f"{folder}/skills", folder, walk=HIDDEN))
    return sources


def home_of(context: Context) -> str:
    return context.variable_path("CODEX_HOME") or diskpath.join(context.home, ".codex")


def _walk(config: ConfigReader, context: Context, user: Keys) -> list[str]:
    """The folders from the working directory up to the project's root."""
    return config.up_to_root(context.cwd, tuple(user.get("markers", [".git"]))) or [context.cwd]


def _layers(config: ConfigReader, context: Context) -> dict[str, Keys]:
    """The user's config file, and then those of the project that are trusted."""
    user_file = diskpath.join(home_of(context), "config.toml")
    user = {} if context.no_home else config.keys(user_file, _read_config) or {}
    layers = {user_file: user}
    walk = _walk(config, context, user)
    trust = {normcase(folder): level for folder, level in user.get("trust", {}).items()}
    for folder in reversed(walk):
        file = f"{folder}/.codex/config.toml"
        level = trust.get(normcase(folder), trust.get(normcase(walk[-1])))
        is_trusted = context.no_home or level == "trusted"
        if is_trusted and file != user_file:
            layers[file] = config.keys(file, _read_config) or {}
    return layers


def listing_settings(config: ConfigReader, context: Context) -> Keys:
    settings: Keys = {}
    for keys in _layers(config, context).values():
        settings |= keys.get("_listing", {})
    return settings


def _plan(config: ConfigReader, context: Context) -> SearchPlan:
    home = home_of(context)
    layers = _layers(config, context)
    user_file, user = next(iter(layers.items()))
    walk = _walk(config, context, user)

    plugins: dict[str, bool] = {}
    offers = (True, user_file)
    for file, keys in layers.items():
        plugins |= keys.get("plugins", {})
        if "offers" in keys:
            offers = (keys["offers"], file)
    notes = []
    for file in (f"{folder}/.codex/config.toml" for folder in reversed(walk)):
        if file != user_file:
            notes += _ignored_rules(config, file, user_file)

    sources = _sources(context, home, walk)
    if user.get("plugins_on", True) and not context.no_home:
        found = [plugin_source(config, home, name) for name, is_on in plugins.items() if is_on]
        sources = [source for source in found if source] + sources

    rules: _Rules = {}
    for position, rule in enumerate(user.get("rules", ())):
        if bool(rule.get("name")) != bool(rule.get("path")):
            selector = rule.get("name") or config.real(context.path(rule["path"], home))
            rules[selector] = position, rule["enabled"]

    def switched_off(skill: Skill) -> Reason | None:
        return _by_rule(user_file, rules, skill) or _by_policy(config, skill) or _unoffered(*offers)

    return SearchPlan(AGENT, context, sources, switched_off=switched_off, notes=notes)


def _ignored_rules(config: ConfigReader, file: str, user_file: str) -> list[Problem]:
    try:
        keys = config.keys(file, _read_config) or {}
    except ConfigError:
        return []  # Codex does not open an untrusted project's file.
    if "rules" not in keys:
        return []
    cause = f"Codex ignores [[skills.config]] in a project; it counts only in {user_file}"
    return [problem("ignored-setting", file, 0, cause)]


def _by_rule(file: str, rules: _Rules, skill: Skill) -> Reason | None:
    matches = [rules[each] for each in (skill.name, skill.location) if each in rules]
    position, is_enabled = max(matches, default=(0, True))  # The last table decides.
    if is_enabled:
        return None
    fix = Fix("set", file, key=("skills", "config", position, "enabled"), value=True)
    return Reason("disabled", f"[[skills.config]] in {file} disables it", fix)


def _by_policy(config: ConfigReader, skill: Skill) -> Reason | None:
    file = f"{skill.location.rpartition('/')[0]}/agents/openai.yaml"
    if not config.exists(file):
        return None
    policy = config.keys(file, _read_policy) or {}
    if "codex" not in policy.get("products", ["codex"]):
        fix = Fix("add", file, key=("policy", "products"), value="codex")
        return Reason("disabled", f"policy.products in {file} leaves out codex", fix)
    if policy.get("_user_only"):
        fix = Fix("set", file, key=("policy", "allow_implicit_invocation"), value=True)
        return Reason(USER_ONLY, f"allow_implicit_invocation is false in {file}", fix)
    return None


def _unoffered(offers: bool, file: str) -> Reason | None:
    if offers:
        return None
    fix = Fix("set", file, key=("skills", "include_instructions"), value=True)
    return Reason(USER_ONLY, f"skills.include_instructions is false in {file}", fix)


def _name_of(source: Source, file: SkillFile) -> str:
    if not file.name or file.faults & _NO_NAME:
        return " ".join(folder_name(source, file.folder).split())
    return " ".join(file.name.split())


def _finish(skill: Skill) -> None:
    skill.description = " ".join(skill.description.split())


AGENT: Agent = Agent(
    name="codex",
    plan=_plan,
    markers=(".codex", ".agents"),
    skills_folder=".agents/skills",
    skips=faults.NO_HEADER
    | faults.AMBIGUOUS
    | faults.MISPLACED_HEADER
    | faults.mask(
        *("no-description", "null-description", "blank-description", "long-name"),
        *("byte-order-mark", "not-utf-8", "unclosed-header", "odd-fence", "linked-file"),
        *("invalid-value", "brackets-not-text", "key-spelling", "repeated-key"),
        *("metadata-not-map", "description-case"),
    ),
    reach=Reach((0, 6), enters_hidden=False),
    folder_cap=2000,
    name_of=_name_of,
    prefixes=prefixes,
    finish=_finish,
    duplicates="kept",
    one_per_file=True,
    real_locations=True,
    has_budget=True,
    parts=("installs", "listing", "transcripts"),
)
