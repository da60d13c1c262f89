"""The README's program, against a real server."""

import subprocess

from harness import BUILD


def test_it_loads_hits_and_loads_again_after_an_invalidation(start_server):
    program = [BUILD / "read_through", start_server().address]
    output = subprocess.run(program, capture_output=True, text=True, check=True, timeout=60).stdout
    assert output == "Ana (loaded)\nAna (hit)\nAna (loaded)\n"
