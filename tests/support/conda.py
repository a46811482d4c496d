"""Programs for the tests from conda-forge, whose builds differ from Debian's or are newer."""

import shutil
import subprocess

import platformdirs

from tests.support.cache import digest, filled_once, locked

_CACHE = platformdirs.user_cache_path("backslice-tests") / "conda"
_CLIENTS = ("micromamba", "mamba", "conda")


def prefix(package):
    """The folder in which a package, such as `nvim=0.12`, is installed."""

    def install(folder):
        client = next(filter(None, map(shutil.which, _CLIENTS)), None)
        assert client, f"This test needs conda-forge's {package}: install micromamba."
        command = [client, "create", "-q", "-y", "-p", folder / "prefix"]
        command += ["--override-channels", "-c", "conda-forge", package]
        with locked(_CACHE / "client"):  # All prefixes are unpacked through one folder.
            done = subprocess.run(command, capture_output=True, text=True, errors="replace")
        assert done.returncode == 0, f"{command} failed:\n{done.stdout}{done.stderr}"

    name = package.partition("=")[0]
    return filled_once(_CACHE / f"{name}-{digest(package)}", install) / "prefix"


def program(package, name):
    return prefix(package) / "bin" / name
