"""Installs an environment at the versions in its lock file, or writes that file."""

import json
import re
import shutil
import subprocess
from pathlib import Path

from setups import HERE, Environment

# Several of the libraries have no build for a newer one.
PYTHON_VERSION = (HERE / "drivers/python/.python-version").read_text().strip()
# In setups.toml, `$distro` stands for what `opentelemetry-instrument` needs.
DISTRO = ["opentelemetry-distro", "opentelemetry-exporter-otlp"]


def install(environment: Environment, folder: Path, upgrade: bool) -> None:
    lock, stamp = environment.lock, folder / "installed.txt"
    pins = lock.read_text() if lock.exists() and not upgrade else ""
    if pins and stamp.exists() and stamp.read_text() == pins:
        return
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    installer = install_python if environment.runtime == "python" else install_node
    installed = installer(environment, folder, pins.split())
    if not pins:
        lock.write_text(installed)
    stamp.write_text(pins or installed)


def install_python(environment: Environment, folder: Path, pins: list[str]) -> str:
    wanted = [name for name in environment.packages if name != "$distro"]
    wanted += DISTRO if "$distro" in environment.packages else []
    output("uv", "venv", "--quiet", "--python", PYTHON_VERSION, folder)
    output("uv", "pip", "install", "--quiet", "--python", folder, *(pins or wanted))
    return output("uv", "pip", "freeze", "--quiet", "--python", folder)


def install_node(environment: Environment, folder: Path, pins: list[str]) -> str:
    manifest = folder / "package.json"
    manifest.write_text('{"type": "module"}')
    flags = ["--save-exact", "--no-audit", "--no-fund", "--legacy-peer-deps", "--ignore-scripts"]
    output("npm", "install", "--prefix", folder, *flags, *(pins or environment.packages))
    versions = json.loads(manifest.read_text())["dependencies"]
    return "".join(f"{name}@{version}\n" for name, version in versions.items())


def versions(environment: Environment) -> dict[str, str]:
    """The locked versions of the packages that setups.toml names, and of the tracing SDK."""
    pins = environment.lock.read_text().split()
    locked = dict(re.split("==|(?<=.)@", pin, maxsplit=1) for pin in pins)
    named = [re.split(r"[\[<>=]|(?<=.)@", package)[0] for package in environment.packages]
    return {name: locked[name] for name in [*named, "opentelemetry-sdk"] if name in locked}


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
