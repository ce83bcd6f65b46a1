"""What opencode tells its model: every skill."""

from skilldb.agents.listing import Listing, Offer, without_budget


def listing(offer: Offer) -> Listing:
    return without_budget(offer, "1.19.6")
