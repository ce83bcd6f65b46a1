"""Draw docs/report.png: the report for the example repository, with a few things to look at."""

import os
import shutil
import subprocess

from doc_examples import DOCS, shop

LAY_OUT = """
mkdir .agents && mv .zeroxzero/skills .agents && mv packages/web/.zeroxzero packages/web/.claude
rm -r .zeroxzero .agents/skills/review packages/web/.claude/skills/deploy
cp -R .agents/skills/deploy .claude/skills
echo 'Then check !`git status`.' >> .claude/skills/deploy/SKILL.md
record='{"source": "acme/skills", "computedHash": "0"}'
echo '{"skills": {"release-notes": '"$record"'}}' > skills-lock.json
skilldb export --machine you@laptop -o report.html
sed -i "s|$HOME|~|g" report.html
"""

if __name__ == "__main__":
    with shop() as place:
        place.run(LAY_OUT)
        switches = ["--headless", "--disable-gpu", "--disable-background-networking"]
        switches += ["--no-sandbox"] * (os.geteuid() == 0)
        switches += [
            "--hide-scrollbars",
            "--window-size=1200,900",
            f"--user-data-dir={place.home}/x",
        ]
        page = (place.repo / "report.html").as_uri()
        command = [shutil.which("chromium"), *switches, f"--screenshot={DOCS / 'report.png'}", page]
        subprocess.run(command, check=True, capture_output=True)
