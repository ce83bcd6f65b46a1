"""From a question to a fresh answer: plan, sync and resolve. Start at `query.look_up`."""
