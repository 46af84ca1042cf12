#!/usr/bin/env bash
# Installs the sandbox, Git LFS, PostgreSQL, a browser, actionlint, a current Git, and the oldest and newest Pythons that the reporters support.
set -euo pipefail
tools=${AUTOCODE_TEST_TOOLS:-$(cd "$(dirname "$0")/../.." && pwd)/.tools}

wanted=()
for pair in bwrap:bubblewrap pg_createcluster:postgresql git:git git-lfs:git-lfs chromium:chromium make:make npm:npm; do
  command -v "${pair%:*}" >/dev/null || wanted+=("${pair#*:}")
done
if ((${#wanted[@]})); then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${wanted[@]}" >/dev/null
fi

from_conda_forge() {
  [[ -d $tools/$1/conda-meta ]] || micromamba create -qy -p "$tools/$1" -c conda-forge --override-channels "${@:2}" >/dev/null
}
from_conda_forge actionlint actionlint
from_conda_forge git git # one that can keep its refs in a reftable
from_conda_forge python3.8 python=3.8 pytest
from_conda_forge python3.13 python=3.13 pytest tox

[[ -d $tools/browser/node_modules/@playwright/test ]] ||
  npm install --prefix "$tools/browser" --no-audit --no-fund --loglevel error @playwright/test
