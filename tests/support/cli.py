import json
import subprocess
import sys
from pathlib import Path

HEARTCARD = str(Path(sys.executable).with_name("heartcard"))


def heartcard(*arguments, cwd=None, env=None):
    """Runs the installed command, as a user would."""
    command = [HEARTCARD, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", cwd=cwd, env=env, timeout=900)


def heartcard_json(*arguments, cwd=None):
    done = heartcard(*arguments, "--json", cwd=cwd)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
