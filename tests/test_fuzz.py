import subprocess
import sys

import fuzz


def test_every_input_gives_a_result_or_a_diagnostic():
    done = subprocess.run([sys.executable, fuzz.__file__, "--inputs", "3000"], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert done.stdout.count(b"3000 inputs") == len(fuzz.TARGETS)
