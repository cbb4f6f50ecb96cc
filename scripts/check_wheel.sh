#!/bin/sh
# Installs the built wheel in a fresh environment outside the checkout, and runs the demo from it with no Java.
set -eu
checkout=$PWD
uv=$checkout/.venv/bin/uv
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

"$uv" build --quiet --wheel --out-dir "$folder"
cd "$folder"
"$uv" venv --quiet --python "$checkout/.venv/bin/python" env
"$uv" pip install --quiet --python env -c "$checkout/constraints.txt" ./*.whl
env -i PATH="$folder/env/bin" HOME="$folder" scorehouse demo --rows 2000 >demo.log 2>&1 || { cat demo.log; exit 1; }
# A page that cannot be drawn is only a warning to the demo.
for needed in demo/warehouse/reports/model-v1.html demo/warehouse/reports/monitoring.html \
    env/lib/*/site-packages/scorehouse/dags/scorehouse_dags.py env/lib/*/site-packages/scorehouse/dags/.airflowignore; do
    [ -s "$needed" ] || { cat demo.log; echo "The wheel did not give $needed." >&2; exit 1; }
done
owned=$(env/bin/python -m zipfile -l ./*.whl | sed -n '2,$s|/.*||p' | grep -v dist-info | sort -u | xargs)
[ "$owned" = "credit_models scorehouse" ] || { echo "The wheel owns the packages $owned." >&2; exit 1; }
echo "The wheel installs and runs the demo."
