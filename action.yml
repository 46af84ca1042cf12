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
    description: The reviewer (opencode, claude, codex, command or none). An agent CLI must already be installed.
    default: none
  flags:
    description: More flags for `autocode verify`, one word a line.
    default: ""
  label:
    description: The label with which a maintainer accepts a commit's changed tests.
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
    - id: verify
      shell: bash
      env:
        CRITERIA: ${{ inputs.criteria }}
        BASE: ${{ inputs.base }}
        ENGINE: ${{ inputs.engine }}
        FLAGS: ${{ inputs.flags }}
        LABEL: ${{ inputs.label }}
        COMMENT: ${{ inputs.comment }}
        TOKEN: ${{ inputs.token }}
      run: |
        flags=(--engine "$ENGINE" --label "$LABEL" --out "$(mktemp -d "$RUNNER_TEMP/autocode-XXXXXX")/record")
        [[ -z $CRITERIA ]] || flags+=(--criteria-path "$CRITERIA")
        [[ -z $BASE ]] || flags+=(--base "$BASE")
        [[ $COMMENT == true ]] || flags+=(--no-comment)
        while IFS= read -r word; do [[ -z $word ]] || flags+=("$word"); done <<< "$FLAGS"
        # The token goes by stdin and this shell is replaced, so no process above the checks has it in its environment.
        # With -I, a PYTHONPATH that the workflow sets for its tests reaches them and not us.
        exec env -u TOKEN "$RUNNER_TEMP/autocode-venv/bin/python" -I -m autocode ci github --token-stdin "${flags[@]}" <<< "$TOKEN"
