"""From a question to a fresh answer: the check, the pass, the query, and the fallbacks."""
