"""The texts that random layouts are made of. NAME stands for a skill's name."""

from pathlib import Path

PLAIN = "---\nname: NAME\ndescription: Text\n---\nBody.\n"
FLAWED_HEADERS = [
    PLAIN.replace("\n", "\r\n"),
    "\ufeff" + PLAIN,
    "\n" + PLAIN,
    PLAIN.replace("name:", "Name:"),
    PLAIN.replace("description:", "Description:"),
    PLAIN.replace("name: ", "name:"),
    PLAIN.replace("name: NAME\n", ""),
    PLAIN.replace("description: Text\n", ""),
    PLAIN.replace("---\nBody.\n", ""),
    PLAIN.replace("NAME", "123"),
    PLAIN.replace("NAME", "'x:NAME'"),
    "No header.\n",
    *(
        PLAIN.replace("Text", value)
        for value in (
            *("Use when: x", "", '""', "[a, b]", "**Bold** text", "`code` first", ">\n  Folded"),
            *("Text\ntags: [a, b", "Text\nmetadata: text", "Text\nstray words", "Text\nx: [a] [b]"),
        )
    ),
]
HEADERS = [PLAIN] * 14 + FLAWED_HEADERS

# These add the keys and the slips on which Claude Code and Copilot CLI have rules of their own.
_DESCRIPTIONS = (
    *("|\n  Text\n  goes on", ">-\n  Text\n\n  goes on", "Text\n  goes on", "Text\n\tgoes on"),
    *(
        '"Text\\n\\n  goes on"',
        '" Text "',
        '" "',
        "Text  wide",
        "Text\twide",
        '"Text\\r\\n\\u200b\\x01wide"',
        "\tText",
    ),
    *("Text <b> & c", "Text --- more", '"Text" more', "Text # note", "12", "true", "x" * 1025),
)
_FURTHER_KEYS = (
    *(
        f"disable-model-invocation: {value}"
        for value in ("true", "false", "yes", '"true"', "1", "")
    ),
    *(f"user-invocable: {value}" for value in ("false", "true", "no", '"false"', "0", "maybe", "")),
    *("user-invocable: [a]", "user-invocable: false\ndisable-model-invocation: true"),
    *("paths: src/*.py", "paths:\n  - docs/**", 'paths: "**"', "paths: []"),
    *("argument-hint: [a] [b]", "argument-hint: [a]", "allowed-tools: [Read]", "allowed-tools: 1"),
    *("argument-hint:", "allowed-tools:", "allowed-tools: [1]"),
    *("metadata:\n\tkey: value", "description: Again", "when_to_use: Often", "\t"),
)
ODD_HEADERS = [
    *FLAWED_HEADERS,
    *(PLAIN.replace("Text", value) for value in _DESCRIPTIONS),
    *(PLAIN.replace("Text", f"Text\n{key}") for key in _FURTHER_KEYS),
    *(PLAIN.replace("---", fence, 1) for fence in ("---yaml", "--- ", "----")),
    *(PLAIN.replace("---\nBody", f"{fence}\nBody") for fence in ("--- ", "----", "--- x", "...")),
    *(PLAIN.replace("NAME", name) for name in ("NAME  two", "_NAME", '""', "", '" NAME "')),
    PLAIN.replace("description: Text", "when_to_use: Often"),
    *("---\n---\nBody.\n", "---\n- item\n---\nBody.\n", "---\nWords\n---\nBody.\n", "--- Body\n"),
    PLAIN.replace("Text", "|\n  Text\nlicense: MIT"),
    "---\nname: NAME\n---\n",
    "---\nname: NAME\n---\n\n# Title\n\nBody.\n  Two\n## Part\nThree\nFour\n",
    "---\nname: NAME\n---\nBody " + "long " * 250,
    "# Body\n\nOne\nTwo\n",
    "",
]


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
