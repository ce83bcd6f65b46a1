"""Codex, as of 0.177.4."""

import os
import re

from skilldb.agents.config_reader import ConfigReader
from skilldb.agents.declaration import EDIT_THAT_FILE, Agent, SearchPlan
from skilldb.errors import ConfigError
from skilldb.model import faults
from skilldb.model.context import Context
from skilldb.model.skill import Reason, Skill
from skilldb.model.source import Keys, Source, SourceKind
from skilldb.parse.formats import dig, present, read_json, read_toml, read_yaml


def _read_config(path: str, data: bytes) -> Keys:
    tree = read_toml(path, data)
    rules = []
    for rule in dig(tree, "skills", "config", of=list) or ():
        if dig(rule, "enabled", of=bool) is None:
            raise ConfigError(path, 0, "each [[skills.config]] needs enabled = true or false")
        selectors = {key: dig(rule, key, of=str) for key in ("name", "path")}
        rules.append(present(**selectors, enabled=rule["enabled"]))
    markers = dig(tree, "project_root_markers", of=list)
    plugins = (dig(tree, "plugins") or {}).items()
    projects = (dig(tree, "projects") or {}).items()
    trust = {folder: dig(table, "trust_level", of=str) for folder, table in projects}
    return present(
        rules=rules or None,
        markers=markers and [str(marker) for marker in markers],
        plugins={name: dig(table, "enabled", of=bool) is not False for name, table in plugins}
        or None,
        plugins_on=dig(tree, "features", "plugins", of=bool),
        trust=trust or None,
    )


def _read_manifest(path: str, data: bytes) -> Keys:
    try:
        tree = read_json(path, data)
    except ConfigError:
        return {"broken": True}
    return present(name=dig(tree, "name", of=str), skills=dig(tree, "skills", of=str))


def _read_policy(path: str, data: bytes) -> Keys:
    try:
        products = dig(read_yaml(path, data), "policy", "products", of=list)
    except ConfigError:
        return {}
    return present(products=[str(product).lower() for product in products] if products else None)


def _version_order(folder: str) -> tuple[bool, list[int], str]:
    name = os.path.basename(folder)
    return name == "local", [int(number) for number in re.findall(r"\d+", name)], name


def _plugin_source(config: ConfigReader, home: str, plugin: str) -> Source | None:
    name, _, market = plugin.partition("@")
    versions = config.folders_in(os.path.join(home, "plugins", "cache", market, name))
    root = max(versions, key=_version_order, default=None)
    for maker in (".codex-plugin", ".claude-plugin") if root else ():
        manifest = config.keys(f"{root}/{maker}/plugin.json", _read_manifest)
        if manifest is not None and "broken" not in manifest:
            path = os.path.normpath(f"{root}/{manifest.get('skills', 'skills')}")
            return Source("plugin", path, plugin, prefix=f"{manifest.get('name', name)}:")
    return None


def _plan(config: ConfigReader, context: Context) -> SearchPlan:
    home = context.variable_path("CODEX_HOME") or os.path.join(context.home, ".codex")
    config_file = os.path.join(home, "config.toml")
    user = {} if context.no_home else config.keys(config_file, _read_config) or {}
    walk = config.up_to_root(context.cwd, tuple(user.get("markers", [".git"]))) or [context.cwd]
    kinds: dict[str, SourceKind] = {
        os.path.join(f, name): "project" for f in walk for name in (".codex", ".agents")
    }
    kinds |= {home: "home", os.path.join(context.home, ".agents"): "home", "/etc/codex": "system"}
    # The order decides nothing for Codex. The nearest comes last, so that `show` picks it.
    sources = [
        Source(kind, os.path.join(folder, "skills"), folder)
        for folder, kind in reversed(kinds.items())
        if kind == "project" or not context.no_home
    ]

    plugins = dict(user.get("plugins", {}))
    for folder in reversed(walk):
        trust = user.get("trust", {})
        trusted = context.no_home or trust.get(folder, trust.get(walk[-1])) == "trusted"
        if trusted and os.path.join(folder, ".codex") != home:
            project = config.keys(os.path.join(folder, ".codex", "config.toml"), _read_config)
            plugins |= (project or {}).get("plugins", {})
    enabled = [name for name, on in plugins.items() if on and user.get("plugins_on", True)]
    if not context.no_home:
        sources[:0] = filter(None, (_plugin_source(config, home, name) for name in enabled))

    rules = [
        (rule.get("name") or config.real(context.path(rule["path"], home)), rule["enabled"])
        for rule in user.get("rules", ())
        if bool(rule.get("name")) != bool(rule.get("path"))
    ]

    def switched_off(skill: Skill) -> Reason | None:
        policy = os.path.join(os.path.dirname(skill.location), "agents", "openai.yaml")
        if config.exists(policy):
            products = (config.keys(policy, _read_policy) or {}).get("products")
            if products and "codex" not in products:
                cause = f"policy.products in {policy} leaves out codex"
                return Reason("disabled", cause, EDIT_THAT_FILE)
        verdicts = [on for selector, on in rules if selector in (skill.name, skill.location)]
        if verdicts and not verdicts[-1]:
            cause = f"[[skills.config]] in {config_file} disables it"
            return Reason("disabled", cause, EDIT_THAT_FILE)
        return None

    return SearchPlan(AGENT, context, sources, switched_off=switched_off)


def _collapse(text: str) -> str:
    return " ".join(text.split())


AGENT: Agent = Agent(
    name="codex",
    plan=_plan,
    markers=(".codex", ".agents"),
    skips=faults.NO_HEADER
    | faults.AMBIGUOUS
    | faults.MISPLACED_HEADER
    | faults.mask(
        *("no-description", "null-description", "blank-description", "long-name"),
        *("byte-order-mark", "not-utf-8", "unclosed-header", "odd-fence", "linked-file"),
        *("invalid-value", "brackets-not-text", "key-spelling", "repeated-key"),
        *("metadata-not-map", "description-case"),
    ),
    unnamed=faults.mask("name-case"),
    depths=(0, 6),
    folder_cap=2000,
    rename=_collapse,
    redescribe=_collapse,
    duplicates="kept",
    one_per_file=True,
    real_locations=True,
)
