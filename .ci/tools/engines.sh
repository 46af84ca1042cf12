#!/usr/bin/env bash
# Installs the agent CLIs that the tests run against a scripted model server. Running it again changes nothing.
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
engines=${AUTOCODE_TEST_TOOLS:-$root/.tools}/engines

# OpenCode searches with rg, and the tests bring up loopback in their network namespace with ip.
packages=()
command -v rg >/dev/null || packages+=(ripgrep)
[[ $(uname) != Linux ]] || PATH=$PATH:/usr/sbin:/sbin command -v ip >/dev/null || packages+=(iproute2)
if ((${#packages[@]})); then
  if ! command -v apt-get >/dev/null; then
    echo "Install ${packages[*]}, then run $0 again." >&2
    exit 1
  fi
  as_root=()
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -y -qq "${packages[@]}"
fi

# Install scripts run the CLIs, which write to HOME. npm keeps its own settings and cache.
npm_config_userconfig=$(npm config get userconfig)
npm_config_cache=$(npm config get cache)
export npm_config_userconfig npm_config_cache
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT

install() {
  local folder=$engines/$1 package=$2
  [[ $(cat "$folder/installed" 2>/dev/null) != "$package" ]] || return 0
  rm -rf "$folder"
  mkdir -p "$folder"
  env -u XDG_CONFIG_HOME -u XDG_DATA_HOME -u XDG_STATE_HOME -u XDG_CACHE_HOME HOME="$home" \
    npm install --prefix "$folder" --no-audit --no-fund --loglevel error "$package"
  echo "$package" >"$folder/installed"
}

# CI jobs install the same versions, which src/autocode/ci/engines.py lists. A test holds the two equal.
install claude @anthropic-ai/claude-code@2.1.358
install codex @openai/codex@0.177.3
install opencode1 opencode-ai@1.19.5
install opencode2 @opencode/cli@2.2.5
install gemini @google/gemini-cli@0.61.0
install copilot @github/copilot@1.0.102
