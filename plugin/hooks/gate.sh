#!/bin/sh
# Runs the gate with the autocode-verify on PATH. With none there, it first installs the copy that came with this plugin.
if command -v autocode-verify >/dev/null; then
  exec autocode-verify gate --always
fi

current=$CLAUDE_PLUGIN_DATA/venv
log=$CLAUDE_PLUGIN_DATA/install.log

# It runs outside the project, where Python, pip and uv would find the project's modules and settings.
install_into() {
  if command -v uv >/dev/null; then
    uv venv --python '>=3.11' "$1" && uv pip install --python "$1" "$CLAUDE_PLUGIN_ROOT"
  else
    python3 -I -m venv "$1" && "$1/bin/python" -I -m pip install --retries 1 "$CLAUDE_PLUGIN_ROOT"
  fi
}

# The plugin's folder changes with each update. The link moves only once the new environment is whole.
if [ "$(cat "$current/installed-from" 2>/dev/null)" != "$CLAUDE_PLUGIN_ROOT" ]; then
  mkdir -p "$CLAUDE_PLUGIN_DATA"
  fresh=$(mktemp -d "$current-XXXXXX")
  if ! (cd / && unset PYTHONPATH && install_into "$fresh") </dev/null >"$log" 2>&1; then
    rm -rf "$fresh"
    echo '{"systemMessage": "autocode could not be installed, so nothing is verified. It needs uv, or Python 3.11 or later with pip. See install.log in the data folder of the plugin, under ~/.claude/plugins/data."}'
    exit 0
  fi
  printf '%s' "$CLAUDE_PLUGIN_ROOT" >"$fresh/installed-from"
  former=$(readlink "$current")
  ln -sfn "$fresh" "$current"
  [ -z "$former" ] || rm -rf "$former"
fi
exec "$current/bin/python" -I -m autocode gate --always
