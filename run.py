"""python3 run.py demo [--port N]   runs the demo
python3 run.py test [ARGUMENTS]  runs the tests

Each makes its own virtual environment, .venv, and needs only Python 3.11 or later.
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
# What each command installs, and what it runs.
COMMANDS = {"demo": (".", ["heartcard", "demo"]), "test": (".[test]", ["pytest"])}


def install(target: str) -> None:
    declared = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    done = VENV / f"installed-{hashlib.sha256(target.encode() + declared).hexdigest()[:12]}"
    if not done.exists():
        print(f"Installing heartcard into {VENV.name} ...", flush=True)
        if not any(PROGRAMS.glob("pip*")):
            venv.create(VENV, clear=True, symlinks=os.name != "nt", with_pip=True)
        pip = [PROGRAMS / "python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
        subprocess.run([*pip, "--constraint", "constraints.txt", "--editable", target], cwd=ROOT, check=True)
        done.touch()


def main() -> "int | str":
    if sys.version_info < (3, 11):  # noqa: UP036
        return "heartcard needs Python 3.11 or later."
    if len(sys.argv) < 2 or sys.argv[1] not in COMMANDS:
        return __doc__
    target, (program, *arguments) = COMMANDS[sys.argv[1]]
    try:
        install(target)
    except subprocess.CalledProcessError:
        return "The installation failed; the cause is above."
    command = [str(PROGRAMS / program), *arguments, *sys.argv[2:]]
    os.chdir(ROOT)
    # On Windows, exec gives the prompt back while the program still runs.
    return subprocess.call(command) if os.name == "nt" else os.execv(command[0], command)


if __name__ == "__main__":
    sys.exit(main())
