#!/bin/sh
# Installs the built wheel in a fresh environment outside the checkout, and runs the demo from it.
set -eu
checkout=$PWD
uv=$checkout/.venv/bin/uv
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
[ ! -d .venv/java ] || export JAVA_HOME="$checkout/.venv/java/lib/jvm"

"$uv" build --quiet --wheel --out-dir "$folder"
cd "$folder"
"$uv" venv --quiet --python "$checkout/.venv/bin/python" env
"$uv" pip install --quiet --python env -c "$checkout/constraints.txt" ./*.whl
env/bin/scorehouse demo --rows 2000 >demo.log 2>&1 || { cat demo.log; exit 1; }
# A page that cannot be drawn is only a warning to the demo.
for needed in demo/warehouse/reports/model-v1.html demo/warehouse/reports/monitoring.html \
    env/lib/*/site-packages/dags/scorehouse_dags.py env/lib/*/site-packages/dags/.airflowignore; do
    [ -s "$needed" ] || { cat demo.log; echo "The wheel did not give $needed." >&2; exit 1; }
done
echo "The wheel installs and runs the demo."
