"""Find the Java that Spark needs, before Spark fails obscurely without it."""

import os
import re
import subprocess
import sys
from pathlib import Path

from scorehouse.jobs.errors import ScorehouseError

# Spark fails obscurely on Java 23 and later.
_OLDEST, _NEWEST = 17, 22


def require_java() -> None:
    """Prefers the Java that `make setup` put in the virtual environment."""
    bundled = Path(sys.prefix) / "java/lib/jvm"
    if bundled.is_dir():
        os.environ["JAVA_HOME"] = str(bundled)
    home = os.environ.get("JAVA_HOME")
    java = str(Path(home) / "bin/java") if home else "java"
    try:
        banner = subprocess.run([java, "-version"], capture_output=True, text=True, check=False).stderr
    except OSError:
        banner = ""
    version = re.search(r'version "(\d+)', banner)
    if not version or not _OLDEST <= int(version[1]) <= _NEWEST:
        place = f"under JAVA_HOME ({home})" if home else "on the PATH"
        found = f"Java {version[1]}" if version else "none"
        remedy = (
            "brew install --cask temurin@21"
            if sys.platform == "darwin"
            else "apt-get install openjdk-17-jre-headless"
        )
        raise ScorehouseError(
            f"Spark needs Java {_OLDEST} to {_NEWEST}, and there is {found} {place}. "
            f"Install it with `{remedy}`, or point JAVA_HOME at one."
        )
