#!/bin/sh
# Makes sure that Spark will find Java 17 or later. Scorehouse looks in .venv/java before anywhere else.
set -eu

recent() {
    major=$("$1" -version 2>&1 | sed -n 's/.* version "\([0-9]*\).*/\1/p' | head -n 1)
    [ "${major:-0}" -ge 17 ]
}

if recent .venv/java/lib/jvm/bin/java || recent "${JAVA_HOME:+$JAVA_HOME/bin/}java"; then
    exit 0
fi
for tool in micromamba conda; do
    if command -v "$tool" >/dev/null; then
        echo "Spark needs Java 17 or later; installing conda-forge's openjdk into .venv/java."
        exec "$tool" create --yes --quiet --prefix "$PWD/.venv/java" --override-channels -c conda-forge 'openjdk>=17,<22'
    fi
done
case $(uname) in
    Darwin) remedy="brew install --cask temurin@21" ;;
    *) remedy="sudo apt-get install default-jre-headless" ;;
esac
echo "Spark needs Java 17 or later. Run this, then try again:  $remedy" >&2
exit 1
