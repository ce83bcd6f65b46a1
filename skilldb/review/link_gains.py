"""A link has no capabilities of its own, but a new one can bring a locked skill into effect."""

import os

from skilldb.changes.differences import Difference, lone_link
from skilldb.changes.manifest import Manifest
from skilldb.model.sorted_paths import at_or_below
from skilldb.parse.capabilities import of_file
from skilldb.review.records import add_capabilities
from skilldb.review.tree import Tree


def with_link_gains(tree: Tree, manifest: Manifest, found: list[Difference]) -> list[Difference]:
    """Each new or redirected link gains what lies behind it, unless that is new and says so."""
    added = {difference.path for difference in found if difference.kind == "added"}
    keys = sorted(manifest.items.keys() - added)
    with_gains = []
    for difference in found:
        if _is_new_link(difference) and (target := tree.resolve(difference.path)):
            if tree.has_file(target) and target not in added:
                gains = _of_linked_file(tree, difference.path)
            else:
                gains = _of_records(tree, manifest, at_or_below(target, keys))
            difference = difference._replace(gains=sorted(gains))
        with_gains.append(difference)
    return with_gains


def _of_linked_file(tree: Tree, link: str) -> set[str]:
    """The link's name decides what the file is taken for, such as a command."""
    name = os.path.basename(link)
    facts = set()
    for _, data in tree.read([link]):
        facts |= of_file(name, data, executable=False, has_header=name.lower().endswith(".md"))
    return facts


def _of_records(tree: Tree, manifest: Manifest, keys: list[str]) -> set[str]:
    unread = [key for key in keys if manifest.items[key].capabilities is None]
    add_capabilities(tree, manifest, unread)
    return {fact for key in keys for fact in manifest.items[key].capabilities or ()}


def _is_new_link(difference: Difference) -> bool:
    if difference.kind not in ("added", "changed", "moved") or difference.item is None:
        return False
    return lone_link(difference.item) is not None
