#!/usr/bin/env bash
# Installs the test runners that tests/runners/ drives: Node packages under .tools/node, Go and cargo on PATH.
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
