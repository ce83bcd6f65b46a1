import subprocess
import sys

import fuzz
import fuzz_files


def test_every_input_gives_a_result_or_a_diagnostic():
    done = subprocess.run([sys.executable, fuzz.__file__, "--inputs", "3000"], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    assert done.stdout.count(b"3000 inputs") == len(fuzz.TARGETS)


def test_a_spoiled_file_gives_an_answer_or_an_error(tmp_path, capsys):
    fuzz_files.run(tmp_path.resolve(), seed=1, inputs=3)
    assert capsys.readouterr().out.count("3 inputs") == len(fuzz_files.samples(tmp_path))
