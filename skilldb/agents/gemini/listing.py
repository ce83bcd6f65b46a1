"""What Gemini CLI tells its model: every skill, with its name twice more in a tool."""

from skilldb.agents.listing import Listing, Offer, without_budget


def listing(offer: Offer) -> Listing:
    return without_budget(offer, "0.72.0", repeats=2)
