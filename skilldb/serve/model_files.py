"""The files of the model that searches by meaning. Only `search --setup` ever fetches them."""

import os
from importlib.util import find_spec

from skilldb import diskpath
from skilldb.errors import SkilldbError
from skilldb.fs.reading import read_bytes, reason, sha256
from skilldb.fs.writing import replace_file
from skilldb.model.context import Context
from skilldb.model.problems import INSTALL_SEMANTIC

NAME = "all-MiniLM-L6-v2"
NETWORK, TOKENIZER = "model_quantized.onnx", "tokenizer.json"
_HUB, _REPOSITORY = "https://huggingface.co", f"Xenova/{NAME}/resolve/main"
# The network comes last, so that its presence shows the set-up to be whole.
PINNED = {
    TOKENIZER: "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    f"onnx/{NETWORK}": "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
}
_LARGEST_BYTES = 64 << 20
_TIMEOUT_SECONDS = 60


def folder_for(context: Context) -> str:
    return diskpath.join(context.xdg("XDG_DATA_HOME", ".local/share"), "skilldb", NAME)


def is_set_up(folder: str) -> bool:
    return os.path.exists(diskpath.join(folder, NETWORK))


def has_extra() -> bool:
    return all(map(find_spec, ("onnxruntime", "tokenizers")))


def set_up(context: Context, source: str | None) -> str:
    """Copy the files from a folder, or else download them. Returns where they now are."""
    if not has_extra():
        raise SkilldbError(f"search by meaning needs an extra: {INSTALL_SEMANTIC}")
    folder = folder_for(context)
    checked = {}
    for path, digest in PINNED.items():
        name = os.path.basename(path)
        if source is None and _is_there(diskpath.join(folder, name), digest):
            continue
        place, data = _from_folder(source, path) if source else _downloaded(context, path)
        if sha256(data) != digest:
            raise SkilldbError(f"{place}: not the expected file; its SHA-256 should be {digest}")
        checked[name] = data
    os.makedirs(folder, exist_ok=True)
    for name, data in checked.items():
        replace_file(diskpath.join(folder, name), data)
    return folder


def _is_there(file: str, digest: str) -> bool:
    try:
        return sha256(read_bytes(file, _LARGEST_BYTES)) == digest
    except OSError:
        return False


def _from_folder(folder: str, path: str) -> tuple[str, bytes]:
    """The folder may be a clone of the model's repository, or hold just the two files."""
    file = diskpath.join(folder, path)
    if not os.path.exists(file):
        file = diskpath.join(folder, os.path.basename(path))
    try:
        return file, read_bytes(file, _LARGEST_BYTES)
    except OSError as error:
        raise SkilldbError(f"{file}: cannot be read ({reason(error)})") from None


def _downloaded(context: Context, path: str) -> tuple[str, bytes]:
    import requests

    from skilldb.remote.failures import cause_of
    from skilldb.urls import redact

    url = f"{context.env.get('HF_ENDPOINT', _HUB).rstrip('/')}/{_REPOSITORY}/{path}"
    if context.offline:
        raise SkilldbError("the model cannot be fetched with --offline; give a folder that has it")
    data = bytearray()
    try:
        # With an `auth` of our own, requests sends no login from .netrc.
        with requests.get(url, stream=True, timeout=_TIMEOUT_SECONDS, auth=lambda r: r) as response:
            if not response.ok:
                raise SkilldbError(f"{redact(url)}: HTTP {response.status_code}")
            for piece in response.iter_content(1 << 20):
                data += piece
                if len(data) > _LARGEST_BYTES:
                    break
    except requests.RequestException as error:
        raise SkilldbError(f"{redact(url)}: {cause_of(error)}") from None
    return redact(url), bytes(data)
