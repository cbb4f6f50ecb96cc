"""Find the Java that Spark needs, before Spark fails obscurely without it."""

import os
import re
import subprocess
import sys
from pathlib import Path

from jobs.errors import ScorehouseError

_OLDEST = 17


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
    if not version or int(version[1]) < _OLDEST:
        place = f"under JAVA_HOME ({home})" if home else "on the PATH"
        remedy = (
            "brew install --cask temurin@21"
            if sys.platform == "darwin"
            else "apt-get install default-jre-headless"
        )
        raise ScorehouseError(
            f"Spark needs Java {_OLDEST} or later, and there is {'an older one' if version else 'none'} {place}. "
            f"Install it with `{remedy}`, or point JAVA_HOME at one."
        )
