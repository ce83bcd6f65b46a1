"""Config keys in a form that may be stored: a URL's secrets stay in the file they came from."""

from skilldb.model.source import PATHS, URLS, Keys
from skilldb.urls import redact


def shown(key: str, entry: str) -> str:
    """A listed path or URL as written, less any secret."""
    return redact(entry) if key == URLS or "://" in entry else entry


def conceal(keys: Keys, data: bytes) -> Keys:
    """Redact the entries, and note where in the file each whole one stands."""
    concealed, spans = dict(keys), []
    for key in keys.keys() & {PATHS, URLS}:
        concealed[key] = [shown(key, entry) for entry in keys[key]]
        for position, entry in enumerate(keys[key]):
            if entry != concealed[key][position]:
                whole = entry.encode()
                spans.append([key, position, data.find(whole), len(whole)])
    if spans:
        concealed["_spans"] = sorted(spans)
    return concealed


def reveal(concealed: Keys, data: bytes) -> Keys | None:
    """Undo `conceal`. None if an entry is written with escapes, so that only parsing gets it."""
    keys = dict(concealed)
    for key, position, start, length in keys.pop("_spans", []):
        if start < 0:
            return None
        keys[key] = list(keys[key])
        keys[key][position] = data[start : start + length].decode()
    return keys
