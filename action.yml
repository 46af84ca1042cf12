name: autocode verify
description: Verifies a pull request by its own tests and any criteria on the target branch, and reports in a comment, annotations and the job summary.
inputs:
  criteria:
    description: Path of a criteria file in the repository. By default criteria.json, if there is one.
    default: ""
  base:
    description: The commit to compare with and to read criteria from. By default the merge commit's first parent.
    default: ""
  engine:
    description: The reviewer (claude, codex, opencode, gemini, copilot, command or none).
    default: none
  engine-key:
    description: The engine's API key, from a secret. With it the engine is installed at a pinned version. No check gets it.
    default: ""
  model:
    description: The engine's model. For opencode it is PROVIDER/MODEL, which also says whose key it is.
    default: ""
  flags:
    description: More flags for `autocode verify`, one word a line.
    default: ""
  label:
    description: The label with which a maintainer accepts what needs approval in a commit, such as changed tests or a reviewer's doubt.
    default: accept-changed-tests
  comment:
    description: Whether to keep one comment on the pull request up to date.
    default: "true"
  token:
    description: For the comment, the linked issue and the label. A read-only token only costs the comment.
    default: ${{ github.token }}
outputs:
  record:
    description: The folder that holds the record.
    value: ${{ steps.verify.outputs.record }}
  verdict:
    description: PASS, FAIL or UNVERIFIED.
    value: ${{ steps.verify.outputs.verdict }}
runs:
  using: composite
  steps:
    # Steps start in the checkout, where Python, pip and pyenv would find the pull request's modules and settings.
    - id: job-python
      shell: bash
      run: |
        cd "$RUNNER_TEMP"
        python3 -I -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 11))' || echo unfit=true >> "$GITHUB_OUTPUT"
    # The project keeps its own Python, since this one is not put on PATH.
    - id: own-python
      if: steps.job-python.outputs.unfit
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false
    - id: install
      shell: bash
      env:
        AUTOCODE_PYTHON: ${{ steps.own-python.outputs.python-path }}
      run: |
        cd "$RUNNER_TEMP"
        unset PYTHONPATH
        "${AUTOCODE_PYTHON:-python3}" -I -m venv "$RUNNER_TEMP/autocode-venv"
        "$RUNNER_TEMP/autocode-venv/bin/python" -I -m pip install --quiet -c "$GITHUB_ACTION_PATH/requirements.lock" "$GITHUB_ACTION_PATH"
    # Codex's sandbox needs user namespaces, which Ubuntu restricts. Only GitHub's own throwaway machines are changed.
    - if: inputs.engine == 'codex' && inputs.engine-key != '' && runner.environment == 'github-hosted' && runner.os == 'Linux'
      shell: bash
      run: sudo -n sysctl -qw kernel.apparmor_restrict_unprivileged_userns=0 || true
    - id: verify
      shell: bash
      env: # no check gets a variable whose name starts with AUTOCODE_
        AUTOCODE_INPUT_CRITERIA: ${{ inputs.criteria }}
        AUTOCODE_INPUT_BASE: ${{ inputs.base }}
        AUTOCODE_INPUT_ENGINE: ${{ inputs.engine }}
        AUTOCODE_INPUT_ENGINE_KEY: ${{ inputs.engine-key }}
        AUTOCODE_INPUT_ENGINE_MODEL: ${{ inputs.model }}
        AUTOCODE_INPUT_FLAGS: ${{ inputs.flags }}
        AUTOCODE_INPUT_LABEL: ${{ inputs.label }}
        AUTOCODE_INPUT_COMMENT: ${{ inputs.comment }}
        AUTOCODE_INPUT_TOKEN: ${{ inputs.token }}
      run: |
        flags=(--engine "$AUTOCODE_INPUT_ENGINE" --label "$AUTOCODE_INPUT_LABEL" --out "$(mktemp -d "$RUNNER_TEMP/autocode-XXXXXX")/record")
        [[ -z $AUTOCODE_INPUT_CRITERIA ]] || flags+=(--criteria-path "$AUTOCODE_INPUT_CRITERIA")
        [[ -z $AUTOCODE_INPUT_BASE ]] || flags+=(--base "$AUTOCODE_INPUT_BASE")
        [[ -z $AUTOCODE_INPUT_ENGINE_MODEL ]] || flags+=(--model "$AUTOCODE_INPUT_ENGINE_MODEL")
        [[ $AUTOCODE_INPUT_COMMENT == true ]] || flags+=(--no-comment)
        while IFS= read -r word; do [[ -z $word ]] || flags+=("$word"); done <<< "$AUTOCODE_INPUT_FLAGS"
        # The secrets go by stdin and this shell is replaced, so no process above the checks has them in its environment.
        # With -I, a PYTHONPATH that the workflow sets for its tests reaches them and not us.
        exec env -u AUTOCODE_INPUT_TOKEN -u AUTOCODE_INPUT_ENGINE_KEY \
          "$RUNNER_TEMP/autocode-venv/bin/python" -I -m autocode ci github --token-stdin --key-stdin "${flags[@]}" \
          <<< "${AUTOCODE_INPUT_TOKEN//[[:space:]]/}"$'\n'"$AUTOCODE_INPUT_ENGINE_KEY"
