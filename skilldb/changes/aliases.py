"""Reporting once what happened to one real skill, however many paths lead to it."""

from collections.abc import Callable, Hashable, Iterable
from typing import Protocol, Self

from skilldb.changes.differences import Difference
from skilldb.changes.manifest import Manifest
from skilldb.model.layout import ROOT


def merge_differences(
    differences: list[Difference], old: Manifest, new: Manifest
) -> list[Difference]:
    """One difference for equal ones at several paths. The real path leads, if it is among them."""

    def real(key: str | None) -> str | None:
        item = new.items.get(key or "") or old.items.get(key or "")
        link = item.files[ROOT].link if item and ROOT in item.files else None
        return link or key

    groups: dict[Hashable, list[Difference]] = {}
    for each in differences:
        if each.kind == "winner" and real(each.path) == real(each.previous):
            continue  # Only the path to it differs.
        edits = tuple(file for file in each.files if file.path != ROOT)
        key = (each.kind, real(each.path), real(each.previous), edits)
        groups.setdefault(key, []).append(each)

    merged = []
    for group in groups.values():
        lead = next((each for each in group if each.path == real(each.path)), group[0])
        merged.append(
            lead._replace(
                agents=sorted({agent for each in group for agent in each.agents}),
                packages=sorted({package for each in group for package in each.packages}),
                also_at=[each.path for each in group if each.path != lead.path],
            )
        )
    return merged


class _Logged(Protocol):
    """A row that comes from the log."""

    @property
    def location(self) -> str: ...
    @property
    def also_at(self) -> tuple[str, ...]: ...
    @property
    def content(self) -> Hashable: ...
    def _replace(self, *, also_at: tuple[str, ...]) -> Self: ...


def merge_logged[Row: _Logged](rows: Iterable[Row], real: Callable[[str], str]) -> list[Row]:
    """One row for those that say the same of one real file. Each source logs what it sees."""
    merged: list[Row] = []
    latest: dict[Hashable, int] = {}
    for row in rows:
        key = (real(row.location), row.content)
        first = merged[latest[key]] if key in latest else None
        # The same again at the same path is another event: an edit was undone and made anew.
        if first is None or row.location in (first.location, *first.also_at):
            latest[key] = len(merged)
            merged.append(row)
        else:
            merged[latest[key]] = first._replace(also_at=(*first.also_at, row.location))
    return merged
