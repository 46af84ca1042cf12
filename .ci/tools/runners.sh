#!/usr/bin/env bash
# Installs the test runners that tests/runners/ drives: some on PATH, and the rest under .tools.
set -euo pipefail
tools=${AUTOCODE_TEST_TOOLS:-$(cd "$(dirname "$0")/../.." && pwd)/.tools}

packages=(
  chai@4.4.0
  jest@30.5.2
  mocha@12.0.3
  pnpm@10.34.10
  ts-jest@29.4.15
  tsx@4.23.16
  typescript@5.9.3
  vite@7.3.8
  vitest@4.1.12
)

wanted=()
command -v go >/dev/null || wanted+=(golang-go)
command -v cargo >/dev/null || wanted+=(cargo)
command -v cc >/dev/null || wanted+=(gcc)
command -v npm >/dev/null || wanted+=(nodejs npm)
for pair in ctest:cmake prove:perl bats:bats rspec:ruby-rspec phpunit:phpunit javac:default-jdk-headless mvn:maven; do
  command -v "${pair%:*}" >/dev/null || wanted+=("${pair#*:}")
done
# With these, Maven needs no network.
for package in junit4 libsurefire-java libmaven-compiler-plugin-java libmaven-resources-plugin-java; do
  [[ -d /usr/share/doc/$package ]] || wanted+=("$package")
done
if ((${#wanted[@]})); then
  sudo=()
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${wanted[@]}"
fi

stamp=$tools/node/installed
if [[ $(cat "$stamp" 2>/dev/null) != "${packages[*]}" ]]; then
  mkdir -p "$tools/node"
  echo '{"private": true}' >"$tools/node/package.json"
  npm install --prefix "$tools/node" --save-exact --no-package-lock --no-audit --no-fund "${packages[@]}"
  echo "${packages[*]}" >"$stamp"
fi

[[ -x $tools/turbo/node_modules/.bin/turbo ]] ||
  npm install --prefix "$tools/turbo" --no-audit --no-fund --loglevel error turbo@2

[[ -x $tools/bun/node_modules/.bin/bun ]] || npm install --prefix "$tools/bun" --no-audit --no-fund --loglevel error bun@1

[[ -x $tools/deno/bin/deno ]] || micromamba create -qy -p "$tools/deno" -c conda-forge --override-channels deno >/dev/null

# The tools that keep a project's environment outside it.
if [[ ! -x $tools/managers/bin/poetry ]]; then
  python3 -m venv --clear "$tools/managers"
  "$tools/managers/bin/pip" install -q hatch pdm pipenv poetry
fi

# The newest Node and the newest Vitest, so that a release which breaks our reporters is noticed.
[[ -x $tools/current-node/bin/node ]] ||
  micromamba create -qy -p "$tools/current-node" -c conda-forge --override-channels 'nodejs>=24' >/dev/null
[[ -x $tools/current-vitest/node_modules/.bin/vitest ]] ||
  PATH=$tools/current-node/bin:$PATH npm install --prefix "$tools/current-vitest" --no-audit --no-fund vitest@latest

# A current Go beside the system's, and the last pytest that needs a plugin for subtests.
[[ -x $tools/go/bin/go ]] || micromamba create -qy -p "$tools/go" -c conda-forge --override-channels go-nocgo >/dev/null
if [[ ! -x $tools/pytest8/bin/django-admin ]]; then
  python3 -m venv --clear "$tools/pytest8"
  "$tools/pytest8/bin/pip" install -q 'pytest<9' pytest-subtests pytest-cov pyfakefs django
fi
