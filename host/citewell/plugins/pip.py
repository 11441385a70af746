"""Runs pip, so that it writes only where it is told and repeats no password."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from citewell.sdk import CitewellError

PATIENCE_SECONDS = 1800
LONGEST_CAUSE = 1500
URL_SECRETS = re.compile(r"(?<=://)[^/\s]+(?=@)|(?<=\?)[^\s'\"#]*=[^\s'\"#]*")
Report = list[dict[str, Any]]


class InstallFailed(CitewellError):
    code = "INSTALL_FAILED"


class Pip:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        kept = {name: value for name, value in os.environ.items() if not name.startswith("CITEWELL_")}
        self.environment = kept | {"TMPDIR": str(scratch), "GIT_TERMINAL_PROMPT": "0", "PYTHONUTF8": "1"}

    def unpack(self, specs: Sequence[str], target: Path) -> Report:
        """Installs exactly these, without their dependencies."""
        report = self._install(specs, "--no-deps", "--target", str(target))
        for record in target.glob("*.dist-info/direct_url.json"):
            record.unlink()  # It holds the URL, and so perhaps a token.
        return report

    def resolve(self, requirements: Sequence[str], pins: Mapping[str, str]) -> Report:
        """What the host's environment lacks of these requirements and theirs, given versions that must stay."""
        constraints = self._scratch / "constraints.txt"
        constraints.write_text("".join(f"{name}==={version}\n" for name, version in pins.items()), "utf-8")
        return self._install(requirements, "--dry-run", "--constraint", constraints.name)

    def _install(self, specs: Sequence[str], *options: str) -> Report:
        report, build_constraints = self._scratch / "report.json", self._scratch / "build-constraints.txt"
        build_constraints.write_text("citewell<0\n")
        command = [sys.executable, "-P", "-m", "pip", "install", "--no-input", "--no-user", "--no-cache-dir"]
        command += ["--disable-pip-version-check", "--build-constraint", build_constraints.as_uri()]
        try:
            result = subprocess.run(
                [*command, "--report", str(report), *options, "--", *specs],
                cwd=self._scratch,
                env=self.environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=PATIENCE_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise InstallFailed(f"pip did not finish within {PATIENCE_SECONDS // 60} minutes") from None
        if result.returncode:
            raise InstallFailed(f"pip failed: {_cause(result, specs)}")
        items: Report = json.loads(report.read_bytes())["install"]
        return items


def _cause(result: subprocess.CompletedProcess[str], specs: Sequence[str]) -> str:
    # pip explains a conflict on stdout.
    conflict = re.findall(r"The conflict is caused by:.*?\n\n", result.stdout, re.S)
    errors = re.sub(r"(?m)^( *)Traceback .*\n(?:\1 +.*\n)*", "", result.stderr)
    lines = [line for line in errors.splitlines() if not re.match(r"\s*(WARNING|note|hint)", line)]
    text = URL_SECRETS.sub("****", " ".join(" ".join([*lines, *conflict]).split()))
    # git and build tools may repeat a secret outside any URL.
    for secret in URL_SECRETS.findall(" ".join(specs)):
        for part in re.findall(r"[^:=&]{6,}", f"{secret}:{unquote(secret)}"):
            text = text.replace(part, "****")
    return text[-LONGEST_CAUSE:]
