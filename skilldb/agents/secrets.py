"""Config keys in a form that may be stored: a URL's secrets stay in the file they came from."""

from typing import Any

from skilldb.urls import redact


def shown(key: str, entry: str) -> str:
    """An entry of `paths` or `urls` as written, less any secret."""
    return redact(entry) if key == "urls" or "://" in entry else entry


def conceal(keys: dict[str, Any], data: bytes) -> dict[str, Any]:
    """Redact the entries, and note where in the file each whole one stands."""
    concealed, spans = dict(keys), []
    for key in ("paths", "urls"):
        if key in keys:
            concealed[key] = [shown(key, entry) for entry in keys[key]]
            for position, entry in enumerate(keys[key]):
                if entry != concealed[key][position]:
                    whole = entry.encode()
                    spans.append([key, position, data.find(whole), len(whole)])
    return concealed | {"_spans": spans} if spans else concealed


def reveal(concealed: dict[str, Any], data: bytes) -> dict[str, Any] | None:
    """Undo `conceal`. None if an entry is written with escapes, so that only parsing gets it."""
    keys = dict(concealed)
    for key, position, start, length in keys.pop("_spans", []):
        if start < 0:
            return None
        keys[key] = list(keys[key])
        keys[key][position] = data[start : start + length].decode()
    return keys
