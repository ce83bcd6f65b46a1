"""Installers' records: those that are broken or stale, and origins that the policy forbids."""

import os
from collections.abc import Iterator
from contextlib import suppress

from skilldb import diskpath, limits
from skilldb.audit.doctor.project_rules import LOCAL, ProjectRules
from skilldb.audit.doctor.scope import Scope
from skilldb.audit.provenance import plugin_copies
from skilldb.audit.provenance.origins import Origins
from skilldb.audit.provenance.records import keys_of_gh
from skilldb.fs.reading import read_bytes
from skilldb.model.problems import ERROR, Problem, problem
from skilldb.urls import without_secrets


def of_records(scope: Scope, rules: ProjectRules) -> Iterator[Problem]:
    context = scope.asked[0].context
    origins = Origins(context)
    if rules.origins is not None:
        yield from _breaches(scope, rules, origins)

    folders = {each.plan.context.cwd for answer in scope.asked for each in answer.resolutions}
    by_name = {os.path.basename(os.path.dirname(real)): real for real in scope.files}
    for record in origins.without_folders(set() if context.dirs else folders):
        # `gh skill` adds a project's skills to the personal lock too.
        is_from_gh = record.name in by_name and _keys_of_gh(by_name[record.name])
        if not (record.copied == "home" and is_from_gh):
            yield problem("record-without-folder", record.file, 0, record.name)

    in_use = {diskpath.realpath(folder) for folder in scope.plugins()}
    yield from plugin_copies.behind(each for each in origins.plugins if each.folder in in_use)
    for found in origins.problems:
        # A record that cannot be read would let its skills pass for local ones.
        yield found if rules.origins is None else found._replace(severity=ERROR)


def _breaches(scope: Scope, rules: ProjectRules, origins: Origins) -> Iterator[Problem]:
    for real, path in scope.files.items():
        keys = _keys_of_gh(real)
        skill = next(iter(scope.views.get(real, {}).values()), None)
        claimed = origins.of_skill(skill, keys) if skill else origins.of_file(real, keys)
        for origin in claimed:
            yield from _unless_allowed(rules, path, origin.source)
        if not claimed:
            yield from _unless_allowed(rules, path, None)

    # A plugin may have nothing but hooks.
    with_skills = {s.origin.plugin for views in scope.views.values() for s in views.values()}
    others = {diskpath.realpath(folder) for folder in scope.plugins() - with_skills}
    for plugin in origins.plugins:
        if plugin.folder in others:
            yield from _unless_allowed(
                rules, plugin.folder, plugin.source and without_secrets(plugin.source)
            )


def _unless_allowed(rules: ProjectRules, path: str, source: str | None) -> Iterator[Problem]:
    if not rules.allow(source):
        detail = source or f"{LOCAL} (no installer has a record of it)"
        yield problem("origin-not-allowed", path, 0, detail)


def _keys_of_gh(file: str) -> dict[str, str]:
    from skilldb.parse.header import parse

    with suppress(OSError):
        data = read_bytes(file, limits.SKILL_BYTES)
        if b"metadata" in data or b"\0" in data[:4]:
            return keys_of_gh(parse(data).metadata)
    return {}
