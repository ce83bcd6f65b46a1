"""Telling a skill that moved from one that was removed while another was added."""

from collections.abc import Hashable, Mapping


def find_moves(gone: Mapping[str, Hashable], new: Mapping[str, Hashable]) -> dict[str, str]:
    """For each new place whose skill came from a place that is gone, that earlier place.

    Both arguments map a place to what identifies the skill there. Each earlier place is used once.
    """
    origins: dict[Hashable, list[str]] = {}
    for place in sorted(gone, reverse=True):
        origins.setdefault(gone[place], []).append(place)
    moves = {}
    for place, identity in new.items():
        if origins.get(identity):
            moves[place] = origins[identity].pop()
    return moves
