"""Where skills came from: their history, installers' records, upstreams and copies."""
