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
    - shell: bash
      run: |
        # Steps start in the checkout, where Python, pip and pyenv would find the pull request's modules and settings.
        cd "$RUNNER_TEMP"
        unset PYTHONPATH
        python3 -I -m venv "$RUNNER_TEMP/autocode-venv"
        "$RUNNER_TEMP/autocode-venv/bin/python" -I -m pip install --quiet -c "$GITHUB_ACTION_PATH/requirements.lock" "$GITHUB_ACTION_PATH"
    # Codex's sandbox needs user namespaces, which Ubuntu restricts. Only GitHub's own throwaway machines are changed.
    - if: inputs.engine == 'codex' && inputs.engine-key != '' && runner.environment == 'github-hosted' && runner.os == 'Linux'
      shell: bash
      run: sudo -n sysctl -qw kernel.apparmor_restrict_unprivileged_userns=0 || true
    - id: verify
      shell: bash
      env:
        CRITERIA: ${{ inputs.criteria }}
        BASE: ${{ inputs.base }}
        ENGINE: ${{ inputs.engine }}
        ENGINE_KEY: ${{ inputs.engine-key }}
        ENGINE_MODEL: ${{ inputs.model }}
        FLAGS: ${{ inputs.flags }}
        LABEL: ${{ inputs.label }}
        COMMENT: ${{ inputs.comment }}
        TOKEN: ${{ inputs.token }}
      run: |
        flags=(--engine "$ENGINE" --label "$LABEL" --out "$(mktemp -d "$RUNNER_TEMP/autocode-XXXXXX")/record")
        [[ -z $CRITERIA ]] || flags+=(--criteria-path "$CRITERIA")
        [[ -z $BASE ]] || flags+=(--base "$BASE")
        [[ -z $ENGINE_MODEL ]] || flags+=(--model "$ENGINE_MODEL")
        [[ $COMMENT == true ]] || flags+=(--no-comment)
        while IFS= read -r word; do [[ -z $word ]] || flags+=("$word"); done <<< "$FLAGS"
        # The secrets go by stdin and this shell is replaced, so no process above the checks has them in its environment.
        # With -I, a PYTHONPATH that the workflow sets for its tests reaches them and not us.
        exec env -u TOKEN -u ENGINE_KEY "$RUNNER_TEMP/autocode-venv/bin/python" -I -m autocode ci github \
          --token-stdin --key-stdin "${flags[@]}" <<< "${TOKEN//[[:space:]]/}"$'\n'"$ENGINE_KEY"
