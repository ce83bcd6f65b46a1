"""What each rule of a SARIF report means. GitHub requires two descriptions and help for each."""

from typing import Any

from skilldb.model.problems import CATALOG

_REVIEW = "If it is intended and the repository has a lock, run `skilldb lock` and commit that."

# kind: (what happened, what to look at)
_DIFFERENCES = {
    "added": ("A skill was added", "Read its instructions and scripts, as agents may use them."),
    "changed": ("A skill's files changed", "Read the change, as agents may act on it."),
    "moved": ("A skill moved to another folder", "Check which agents find it in its new place."),
    "removed": ("A skill was removed", "Check that nothing still depends on it."),
    "winner": ("Another skill now wins a name", "Run `skilldb why NAME` to see what it shadows."),
    "config": ("An agent's settings for skills changed", "Check which skills they now let in."),
    "not-locked": ("Something is not covered by the lock", "Read it, as nothing guards it yet."),
    "unguarded": ("A skill is in effect that git does not have", "Commit it, or remove it."),
}

# A rule stands for all of its results, so these replace the catalogue's texts that hold a detail.
_GENERAL_CAUSES = {
    "not-checked": "a supporting file was not searched for invisible characters",
    "origin-not-allowed": "the policy does not allow a skill's origin",
    "record-without-folder": "an installer's record names a skill that is not there",
    "plugin-behind": "a plugin's copy differs from its marketplace's clone",
    "bad-record": "an installer's record cannot be read",
    "no-history": "git's history cannot be read",
    "history-not-in-clone": "a partial clone lacks past versions of files",
    "over-budget": "an agent's list of skills is over its budget",
    "transcript-unread": "a transcript was not read in full",
    "forbidden": "a skill has a capability that the policy forbids",
    "uncommitted": "uncommitted edits to skills are left out",
    "not-in-clone": "a partial clone lacks files that the comparison needs",
    "unguarded": "a skill is in effect, but git does not have it",
    "too-large": "the file is over a size limit",
    "two-values": "the header gives two different values for one key",
    "structured-value": "the name or description is a list or a mapping",
    "bare-colon": "an unquoted value holds a colon",
    "bare-colon-crlf": "an unquoted value holds a colon, on a CRLF line",
    "unquoted-value": "an unquoted value is not valid YAML",
    "invalid-value": "an entry of the header is not valid YAML",
    "scalar-not-text": "YAML does not read the name or description as text",
    "brackets-not-text": "YAML reads the name or description as a list or a mapping",
    "option-not-text": "YAML does not read the value of an option as text",
    "key-spelling": "an entry does not start with its plain key, a colon and a space",
    "repeated-key": "a key of the header is repeated",
    "switch-not-boolean": "a switch is neither true nor false",
    "out-of-reach": "an agent does not look in this folder",
    "unreadable": "a file or folder cannot be read",
    "source-too-large": "a source has too many folders, or is too deep",
    "leaves-repository": "a path leads out of the repository",
    "duplicate": "two skills have one name",
    "tie": "two skills have one name, and the agent may choose either",
    "missing-path": "a configured path is not a folder",
    "empty-path": "a configured path is empty, and so means the working directory",
    "bad-config": "a config file cannot be used",
    "ignored-config": "the agent ignores this whole config file",
    "ignored-setting": "a setting has no effect in this file",
    "broken-plugin": "a plugin cannot be loaded",
    "package-skipped": "the packages that read a broken, git-ignored file were skipped",
    "missing-config": "a config file that is named does not exist",
    "placeholder-in-url": "a project's URL holds a placeholder, and was skipped",
    "bad-url": "a configured URL is not an http or https URL",
    "remote-failed": "a remote source or skill could not be fetched",
    "remote-entry-skipped": "an entry of a remote index was skipped",
    "database-unusable": "the database cannot be used",
    "gc-unfinished": "there was no room to drop everything",
    "comment-cuts-text": "YAML drops the name or description from a # on",
    "hidden-folder": "a hidden folder is not searched",
    "spec-folder": "the name differs from the folder's",
    "spec-description": "the description is not 1 to 1,024 characters long",
    "missing-link-target": "a link in the skill's text leads nowhere",
    "invisible-character": "the file has an invisible or direction-changing character",
    "wide-folder": "this skill opens the whole repository or home folder to the agent",
    "spec-metadata": "a value under metadata is not text",
    "agents-disagree": "some agents load this file, and others do not",
    "header-misread": "an agent misreads the header",
    "sees-no-skill": "an agent is set up here, but sees none of the repository's skills",
    "not-listed": "git cannot list the files here",
    "agents-differ": "agents have different skills under one name",
    "untrusted-folder": "the agent does not trust the folder, so its skills are not read",
    "not-locked": "a source, skill or file is not locked",
}
_GENERAL_FIXES = {
    "near-miss-key": "write the key that the result names",
    "not-fetched": "choose that agent with --agent to fetch it",
    "database-damaged": "it was rebuilt with all that could still be read",
    "near-miss-name": "rename it to SKILL.md, in a folder of its own",
    "other-agent": "choose another agent with --agent",
    "link-not-followed": "check that folder yourself, or move its files into the skill",
    "not-checked-out": "check out the files, as the result says",
}


def rule(rule_id: str) -> dict[str, Any]:
    """The SARIF rule for a problem's code, or for a kind of difference."""
    if rule_id in _DIFFERENCES:
        summary, advice = _DIFFERENCES[rule_id]
        description = f"{summary}. {advice}"
        help_text = f"{advice} {_REVIEW}"
    else:
        _, cause, fix = CATALOG[rule_id]
        summary = _general(_GENERAL_CAUSES.get(rule_id, cause))
        help_text = _general(_GENERAL_FIXES.get(rule_id, fix)) + "."
        description = f"{summary}. {help_text}"
    return {
        "id": rule_id,
        "shortDescription": {"text": summary},
        "fullDescription": {"text": description},
        "help": {"text": help_text},
    }


def _general(text: str) -> str:
    """The text as a sentence. A new code that the tables above lack still shows no hole."""
    text = text.format("(see the result)")
    if text.startswith(("alwaysApply", "metadata", "compatibility")):
        return text  # A key keeps its spelling.
    return text[0].upper() + text[1:]
