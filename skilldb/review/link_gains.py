"""A link has no capabilities of its own, but a new one can bring a locked skill into effect."""

from bisect import bisect_left

from skilldb.changes.differences import Difference
from skilldb.changes.manifest import Manifest
from skilldb.model.layout import ROOT
from skilldb.paths import within
from skilldb.review.records import add_capabilities
from skilldb.review.tree import Tree


def with_link_gains(tree: Tree, manifest: Manifest, found: list[Difference]) -> list[Difference]:
    """Each new or redirected link gains what lies behind it, unless that is new and says so."""
    added = {difference.path for difference in found if difference.kind == "added"}
    keys = sorted(manifest.items.keys() - added)
    with_gains = []
    for difference in found:
        if _is_new_link(difference) and (target := tree.resolve(difference.path)):
            behind = _at_or_below(target, keys)
            unread = [key for key in behind if manifest.items[key].capabilities is None]
            add_capabilities(tree, manifest, unread)
            gains = {fact for key in behind for fact in manifest.items[key].capabilities or ()}
            difference = difference._replace(gains=sorted(gains))
        with_gains.append(difference)
    return with_gains


def _at_or_below(target: str, keys: list[str]) -> list[str]:
    """`keys` is sorted, and "0" is the character after "/"."""
    near = keys[bisect_left(keys, target) : bisect_left(keys, target + "0")]
    return [key for key in near if within(key, target)]


def _is_new_link(difference: Difference) -> bool:
    if difference.kind not in ("added", "changed", "moved") or difference.item is None:
        return False
    files = difference.item.files
    return list(files) == [ROOT] and files[ROOT].link is not None
