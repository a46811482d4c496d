"""The set-up script, on a PATH that has nothing but a pretend package manager."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.cache import ROOT


@pytest.fixture
def commands(tmp_path):
    for name in ("dirname", "env", "grep", "id"):
        (tmp_path / name).symlink_to(shutil.which(name))
    return tmp_path


def set_up(commands):
    script = ROOT / "scripts" / "system-packages"
    return subprocess.run([script], env={"PATH": str(commands)}, capture_output=True, text=True)


def test_without_apt_it_names_what_is_missing(commands):
    done = set_up(commands)
    assert done.returncode == 2
    assert "gcc libc6-dev valgrind gdb python3" in done.stderr


@pytest.mark.skipif(not Path("/etc/debian_version").exists(), reason="only Debian gets installs")
def test_with_apt_it_installs_and_then_checks_again(commands):
    for name, body in (("apt-get", 'echo "apt-get $*"'), ("sudo", '"$@"')):
        (commands / name).write_text(f"#!/bin/sh\n{body}\n")
        (commands / name).chmod(0o755)
    done = set_up(commands)
    assert "--no-install-recommends gcc libc6-dev valgrind gdb python3" in done.stdout
    assert "Installing did not provide them" in done.stderr
