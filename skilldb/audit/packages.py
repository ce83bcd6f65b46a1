"""Surveys that pass over a package whose config file is broken and ignored by git.

Such a file is most often part of a dependency or of a build's output, which is not the user's to
mend. Only git can tell, and lookups never run it, so these wrap the surveys of `lookup`.
"""

import os
from collections.abc import Collection
from functools import partial

from skilldb.errors import ConfigError
from skilldb.lookup import survey as strict
from skilldb.model.context import Context
from skilldb.paths import upward, within


def _refuse_unless_ignored(root: str, context: Context, errors: Collection[ConfigError]) -> None:
    """Raise the first of the errors whose file git does not ignore."""
    from skilldb.git.ignore import ignored_paths
    from skilldb.git.runner import GitError

    inside = {e.path: _up_to_first_link(root, e.path) for e in errors if within(e.path, root)}
    try:
        ignored = ignored_paths(root, set(inside.values()), context.env)
    except GitError:
        ignored = set()
    for error in errors:
        if inside.get(error.path) not in ignored:
            raise error


def _up_to_first_link(root: str, path: str) -> str:
    """Git knows a link, and nothing that lies behind it."""
    for step in reversed(upward(path)):
        if within(step, root) and os.path.islink(step):
            return step
    return path


survey = partial(strict.survey, on_broken=_refuse_unless_ignored)
survey_layout = partial(strict.survey_layout, on_broken=_refuse_unless_ignored)
