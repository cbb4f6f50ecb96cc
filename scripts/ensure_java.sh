#!/bin/sh
# Makes sure that Spark will find Java 17 to 22. Scorehouse looks in .venv/java before anywhere else.
set -eu

usable() {
    major=$("$1" -version 2>&1 | sed -n 's/.* version "\([0-9]*\).*/\1/p' | head -n 1)
    [ "${major:-0}" -ge 17 ] && [ "$major" -le 22 ]
}

if usable .venv/java/lib/jvm/bin/java || usable "${JAVA_HOME:+$JAVA_HOME/bin/}java"; then
    exit 0
fi
for tool in micromamba conda; do
    if command -v "$tool" >/dev/null; then
        echo "Spark needs Java 17 to 22; installing conda-forge's openjdk into .venv/java."
        exec "$tool" create --yes --quiet --prefix "$PWD/.venv/java" --override-channels -c conda-forge 'openjdk>=17,<22'
    fi
done
case $(uname) in
    Darwin) remedy="brew install --cask temurin@21" ;;
    *) remedy="sudo apt-get install openjdk-17-jre-headless" ;;
esac
echo "Spark needs Java 17 to 22. Run this, then try again:  $remedy" >&2
exit 1
