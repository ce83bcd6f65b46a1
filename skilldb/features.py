"""The modules behind the methods of `Index`. Each is imported when it is first used.

Importing them all would take several times as long as a lookup.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from skilldb.locks import ForkSafeLock

_MODULES = {
    "admin": ("database", "gc"),
    "audit": ("comparison", "cost", "remotes", "shadows"),
    "audit.provenance": ("copies", "one_skill", "table"),
    "audit.usage": ("summary",),
    "audit.where": ("finding",),
    "audit.doctor": ("checkup", "fixing"),
    "audit.why": ("explanation",),
    "changes": ("log", "scan", "watch"),
    "export": ("exporter",),
    "lookup": ("permissions",),
    "publish": ("publisher",),
    "review": ("diff", "gate"),
    "serve": ("folder", "mcp", "model_files", "prompt", "search"),
}
# A child forked in the middle of another thread's import would wait for that import for ever.
_importing = ForkSafeLock()

if TYPE_CHECKING:
    from skilldb.admin import database as database
    from skilldb.admin import gc as gc
    from skilldb.audit import comparison as comparison
    from skilldb.audit import cost as cost
    from skilldb.audit import remotes as remotes
    from skilldb.audit import shadows as shadows
    from skilldb.audit.doctor import checkup as checkup
    from skilldb.audit.doctor import fixing as fixing
    from skilldb.audit.provenance import copies as copies
    from skilldb.audit.provenance import one_skill as one_skill
    from skilldb.audit.provenance import table as table
    from skilldb.audit.usage import summary as summary
    from skilldb.audit.where import finding as finding
    from skilldb.audit.why import explanation as explanation
    from skilldb.changes import log as log
    from skilldb.changes import scan as scan
    from skilldb.changes import watch as watch
    from skilldb.export import exporter as exporter
    from skilldb.lookup import permissions as permissions
    from skilldb.publish import publisher as publisher
    from skilldb.review import diff as diff
    from skilldb.review import gate as gate
    from skilldb.serve import folder as folder
    from skilldb.serve import mcp as mcp
    from skilldb.serve import model_files as model_files
    from skilldb.serve import prompt as prompt
    from skilldb.serve import search as search
else:

    def __getattr__(name: str) -> object:
        for package, names in _MODULES.items():
            if name in names:
                with _importing.mutex:
                    return import_module(f"skilldb.{package}.{name}")
        raise AttributeError(name)
