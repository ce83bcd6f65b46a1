"""An always-fresh SQLite index of agent skills. Start with `skilldb.Index`."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.2.0"

# The public types, by module. Each loads when first used, so that a lookup loads only its own.
_PUBLIC = {
    "index": ("Index",),
    "errors": ("ConfigError", "DatabaseError", "NotFoundError", "SkilldbError"),
    "model.skill": ("Invoker", "Permission", "Skill", "SkillState", "SkillStatus"),
    "model.fix": ("Fix", "Reason"),
    "model.source": ("SourceKind",),
    "model.problems": ("Problem", "Severity"),
    "fs.skill_files": ("FileState",),
    "git.history": ("FolderStatus",),
    "store.user_sql": ("Table",),
    "lookup.permissions": ("Rule",),
    "remote.state": ("Progress",),
    "changes.differences": ("Difference", "DifferenceKind", "FileChange"),
    "changes.log_rows": ("Change",),
    "changes.manifest": ("SkillRecord",),
    "audit.doctor.checkup": ("Findings",),
    "audit.doctor.fixing": ("Mending",),
    "audit.comparison": ("AgentsRow",),
    "audit.provenance.copies": ("Family", "Kinship", "Relative"),
    "audit.provenance.facts": ("Added",),
    "audit.provenance.one_skill": ("Claim", "GitOrigin", "Provenance"),
    "audit.provenance.origins": ("Origin", "OriginState"),
    "audit.provenance.table": ("ProvenanceRow",),
    "audit.provenance.upstream": ("Upstream",),
    "audit.where.finding": ("Sightings",),
    "audit.where.places": ("Sighting",),
    "agents.listing": ("Listed",),
    "audit.cost": ("AgentCost", "SkillCost"),
    "audit.usage.recording": ("Unread",),
    "audit.usage.summary": ("OtherUsage", "SkillUsage", "Usage", "UseVerdict"),
    "audit.remotes": ("RemoteState", "RemoteStatus"),
    "audit.shadows": ("Copy", "Likeness", "Repeat"),
    "audit.why.absence": ("Absence",),
    "audit.why.explanation": ("Explanation", "SourceLine"),
    "audit.why.verdict": ("Verdict",),
    "export.exporter": ("Export",),
    "fleet.finding": ("FleetSighting",),
    "fleet.fleet": ("Fleet", "Intake", "Machine"),
    "publish.publisher": ("Published",),
    "review.gate": ("Locked",),
    "serve.prompt": ("Prompt",),
    "serve.search": ("Hit",),
    "admin.database": ("DatabaseStatus",),
    "admin.gc": ("Collected",),
}

if TYPE_CHECKING:
    from skilldb.admin.database import DatabaseStatus as DatabaseStatus
    from skilldb.admin.gc import Collected as Collected
    from skilldb.agents.listing import Listed as Listed
    from skilldb.audit.comparison import AgentsRow as AgentsRow
    from skilldb.audit.cost import AgentCost as AgentCost
    from skilldb.audit.cost import SkillCost as SkillCost
    from skilldb.audit.doctor.checkup import Findings as Findings
    from skilldb.audit.doctor.fixing import Mending as Mending
    from skilldb.audit.provenance.copies import Family as Family
    from skilldb.audit.provenance.copies import Kinship as Kinship
    from skilldb.audit.provenance.copies import Relative as Relative
    from skilldb.audit.provenance.facts import Added as Added
    from skilldb.audit.provenance.one_skill import Claim as Claim
    from skilldb.audit.provenance.one_skill import GitOrigin as GitOrigin
    from skilldb.audit.provenance.one_skill import Provenance as Provenance
    from skilldb.audit.provenance.origins import Origin as Origin
    from skilldb.audit.provenance.origins import OriginState as OriginState
    from skilldb.audit.provenance.table import ProvenanceRow as ProvenanceRow
    from skilldb.audit.provenance.upstream import Upstream as Upstream
    from skilldb.audit.remotes import RemoteState as RemoteState
    from skilldb.audit.remotes import RemoteStatus as RemoteStatus
    from skilldb.audit.shadows import Copy as Copy
    from skilldb.audit.shadows import Likeness as Likeness
    from skilldb.audit.shadows import Repeat as Repeat
    from skilldb.audit.usage.recording import Unread as Unread
    from skilldb.audit.usage.summary import OtherUsage as OtherUsage
    from skilldb.audit.usage.summary import SkillUsage as SkillUsage
    from skilldb.audit.usage.summary import Usage as Usage
    from skilldb.audit.usage.summary import UseVerdict as UseVerdict
    from skilldb.audit.where.finding import Sightings as Sightings
    from skilldb.audit.where.places import Sighting as Sighting
    from skilldb.audit.why.absence import Absence as Absence
    from skilldb.audit.why.explanation import Explanation as Explanation
    from skilldb.audit.why.explanation import SourceLine as SourceLine
    from skilldb.audit.why.verdict import Verdict as Verdict
    from skilldb.changes.differences import Difference as Difference
    from skilldb.changes.differences import DifferenceKind as DifferenceKind
    from skilldb.changes.differences import FileChange as FileChange
    from skilldb.changes.log_rows import Change as Change
    from skilldb.changes.manifest import SkillRecord as SkillRecord
    from skilldb.errors import ConfigError as ConfigError
    from skilldb.errors import DatabaseError as DatabaseError
    from skilldb.errors import NotFoundError as NotFoundError
    from skilldb.errors import SkilldbError as SkilldbError
    from skilldb.export.exporter import Export as Export
    from skilldb.fleet.finding import FleetSighting as FleetSighting
    from skilldb.fleet.fleet import Fleet as Fleet
    from skilldb.fleet.fleet import Intake as Intake
    from skilldb.fleet.fleet import Machine as Machine
    from skilldb.fs.skill_files import FileState as FileState
    from skilldb.git.history import FolderStatus as FolderStatus
    from skilldb.index import Index as Index
    from skilldb.lookup.permissions import Rule as Rule
    from skilldb.model.fix import Fix as Fix
    from skilldb.model.fix import Reason as Reason
    from skilldb.model.problems import Problem as Problem
    from skilldb.model.problems import Severity as Severity
    from skilldb.model.skill import Invoker as Invoker
    from skilldb.model.skill import Permission as Permission
    from skilldb.model.skill import Skill as Skill
    from skilldb.model.skill import SkillState as SkillState
    from skilldb.model.skill import SkillStatus as SkillStatus
    from skilldb.model.source import SourceKind as SourceKind
    from skilldb.publish.publisher import Published as Published
    from skilldb.remote.state import Progress as Progress
    from skilldb.review.gate import Locked as Locked
    from skilldb.serve.prompt import Prompt as Prompt
    from skilldb.serve.search import Hit as Hit
    from skilldb.store.user_sql import Table as Table
else:
    __all__ = sorted(name for names in _PUBLIC.values() for name in names)

    def __getattr__(name: str) -> object:
        for module, names in _PUBLIC.items():
            if name in names:
                value = globals()[name] = getattr(import_module(f"skilldb.{module}"), name)
                return value
        raise AttributeError(f"module 'skilldb' has no attribute {name!r}")
