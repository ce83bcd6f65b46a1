"""Changes as they happen."""

import time
from collections.abc import Iterator

from skilldb.audit.differences import Difference, compare
from skilldb.audit.manifest import Manifest, carry_unseen
from skilldb.audit.scan import current_manifest
from skilldb.discovery.context import StrPath
from skilldb.errors import ConfigError
from skilldb.lookup.live import LiveViews
from skilldb.problems import Problem, bad_config

_TICK = 0.05
_POLL = 0.5
# Events cover what lookups rest on, which leaves out such things as a skill's hidden folders.
_LOOK_ANYWAY = 5.0


def watch(views: LiveViews, cwd: StrPath | None) -> Iterator[Difference]:
    """Changes from the moment of this call."""
    asker = views.asker(cwd)
    closings = asker.session.closings

    def look() -> tuple[Manifest, list[Problem]]:
        return asker.session.lookup(lambda database: current_manifest(database, asker, False))

    def follow(old: Manifest, told: list[Problem]) -> Iterator[Difference]:
        view, looked = None, 0.0
        while asker.session.closings == closings:
            time.sleep(_TICK if view is None or views.uses_events(view) else _POLL)
            try:
                previous, view = view, views.view(asker.context.cwd)
                if view is previous and time.monotonic() < looked + _LOOK_ANYWAY:
                    continue
                (new, problems), looked = look(), time.monotonic()
            except ConfigError as error:  # Most likely someone is in the middle of editing it.
                new, problems = old, [bad_config(error)]
                time.sleep(_POLL)
            asker.warn(each for each in problems if each not in told)
            carry_unseen(old, new, problems)
            yield from compare(old, new)
            old, told = new, problems

    manifest, problems = look()
    asker.warn(problems)
    return follow(manifest, problems)
