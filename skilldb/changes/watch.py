"""`watch`: changes as they happen.

Each time the open index has a new answer, a manifest is made and compared with the one before."""

import os
import time
from collections.abc import Iterator
from functools import partial

from skilldb.changes.differences import Difference
from skilldb.changes.editors import is_editor_file
from skilldb.changes.manifest import Manifest, carry_unseen
from skilldb.changes.scan import current_manifest, report
from skilldb.errors import ConfigError, SkilldbError
from skilldb.lookup.answer import Answer
from skilldb.lookup.open_index import OpenIndex
from skilldb.model.problems import Problem, bad_config
from skilldb.paths import StrPath

# Seconds between checks: with inotify, and without.
_TICK = 0.05
_POLL = 0.5
# inotify watches only what lookups read, and so misses such things as a skill's hidden folders.
# A new manifest is therefore made after this many seconds, even if no event has come.
_LOOK_ANYWAY = 5.0
# A branch switch or a save may delete something and write it again. A removal is believed only
# after this many seconds: for a skill or a file, and for a whole folder of skills.
_FILE_GRACE = 0.5
_FOLDER_GRACE = 2.0


def watch(index: OpenIndex, cwd: StrPath | None) -> Iterator[Difference]:
    """Changes from the moment of this call."""
    return _Watch(index, cwd).follow()


class _Watch:
    """One running watch, with the manifest that it last reported."""

    def __init__(self, index: OpenIndex, cwd: StrPath | None) -> None:
        self._index = index
        # The folder is held by its path, so one that is deleted and made again is found again.
        self._query = index.query(cwd)
        self._closings = self._query.store.closings
        self._warned_of: list[Problem] = []
        self._manifest = Manifest({}, {}, {})
        manifest, problems = self._look()
        self._accept(manifest, problems)

    def follow(self) -> Iterator[Difference]:
        """Yield each change, until the Index is closed."""
        answer = None
        looked_at = 0.0
        while self._pause(self._interval()):
            self._wait_for_folders()
            previous = answer
            answer = self._answer()
            is_unchanged = answer is not None and answer is previous
            if is_unchanged and time.monotonic() < looked_at + _LOOK_ANYWAY:
                continue
            old = self._manifest
            try:
                new, problems = self._look_past_gaps()
            except ConfigError as error:  # Most likely someone is in the middle of editing it.
                new = old
                problems = [bad_config(error)]
            looked_at = time.monotonic()
            if not self._is_open():
                return
            self._accept(new, problems)
            yield from report(old, new, self._query)
            if answer is None:
                self._pause(_POLL)

    def _interval(self) -> float:
        if self._index.uses_events(self._query.context.cwd):
            return _TICK
        return _POLL

    def _is_open(self) -> bool:
        return self._query.store.closings == self._closings

    def _pause(self, seconds: float) -> bool:
        """Sleep, and say whether the Index is still open."""
        time.sleep(seconds)
        return self._is_open()

    def _answer(self) -> Answer | None:
        """The same object for as long as nothing changes. None while there is no answer."""
        try:
            return self._index.answer(self._query.context.cwd)
        except SkilldbError:
            # `_look` copes with a missing folder, and will raise any other error itself.
            return None

    def _look(self) -> tuple[Manifest, list[Problem]]:
        """The manifest as of now, and the problems met."""
        work = partial(
            current_manifest,
            query=self._query,
            whole_repository=False,
            earlier=self._manifest,
            editor_files=False,
        )
        manifest, problems, _ = self._query.store.lookup(work)
        # The lock file of emacs is a link that leads nowhere, which is not worth a warning.
        noise = [
            each for each in problems if each.code == "dangling-link" and is_editor_file(each.path)
        ]
        return manifest, [each for each in problems if each not in noise]

    def _accept(self, manifest: Manifest, problems: list[Problem]) -> None:
        """Make this the state that the next look is compared with."""
        self._query.warn(each for each in problems if each not in self._warned_of)
        self._warned_of = problems
        self._manifest = manifest
        holding_skills = {os.path.dirname(key) for key in manifest.items}
        self._folders = set(filter(os.path.isdir, {self._query.context.cwd, *holding_skills}))

    def _wait_for_folders(self) -> None:
        """Give missing folders time to come back. A look now would log their skills as removed."""
        deadline = time.monotonic() + _FOLDER_GRACE
        while not all(map(os.path.isdir, self._folders)):
            if time.monotonic() > deadline or not self._pause(_TICK):
                self._folders = set(filter(os.path.isdir, self._folders))
                return

    def _look_past_gaps(self) -> tuple[Manifest, list[Problem]]:
        """Look, and if something has gone, go on looking for a moment in case it returns."""
        old = self._manifest
        deadline = None
        while True:
            is_last = deadline is not None and time.monotonic() > deadline
            new, problems = self._look()
            carry_unseen(old, new, problems)
            if is_last or new == old:
                return new, problems
            if deadline is None and not _lacks_something(old, new):
                return new, problems
            self._wait_for_folders()
            if deadline is None:
                deadline = time.monotonic() + _FILE_GRACE
            if not self._pause(_TICK):
                return new, problems


def _lacks_something(old: Manifest, new: Manifest) -> bool:
    """Whether a skill, one of its files or a config file has gone."""
    if old.items.keys() - new.items.keys() or old.configs.keys() - new.configs.keys():
        return True
    return any(item.files.keys() - new.items[key].files.keys() for key, item in old.items.items())
