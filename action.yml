name: autocode verify
description: Verifies a pull request against acceptance criteria read from its base, and writes the evidence to the job summary.
inputs:
  criteria:
    description: Path of the criteria file in the base commit.
    default: criteria.json
  base:
    description: The commit to compare with. The checkout needs its history.
    default: ${{ github.event.pull_request.base.sha }}
  engine:
    description: The reviewer (opencode, claude, codex, command or none). An agent CLI must already be installed.
    default: none
  flags:
    description: More flags for `autocode verify`, one word a line.
    default: ""
outputs:
  record:
    description: The folder that holds the record.
    value: ${{ steps.verify.outputs.record }}
runs:
  using: composite
  steps:
    - shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/autocode-venv"
        "$RUNNER_TEMP/autocode-venv/bin/python" -m pip install --quiet -c "$GITHUB_ACTION_PATH/requirements.lock" "$GITHUB_ACTION_PATH"
    - id: verify
      shell: bash
      env:
        CRITERIA: ${{ inputs.criteria }}
        BASE: ${{ inputs.base }}
        ENGINE: ${{ inputs.engine }}
        FLAGS: ${{ inputs.flags }}
      run: |
        record=$(mktemp -d "$RUNNER_TEMP/autocode-XXXXXX")/record
        echo "record=$record" >> "$GITHUB_OUTPUT"
        flags=()
        while IFS= read -r word; do [[ -z $word ]] || flags+=("$word"); done <<< "$FLAGS"
        code=0
        "$RUNNER_TEMP/autocode-venv/bin/autocode" verify --base "$BASE" --merge-base --branch HEAD \
          --criteria-ref "$BASE:$CRITERIA" --engine "$ENGINE" --out "$record" "${flags[@]}" || code=$?
        [[ ! -f $record/evidence.md ]] || cat "$record/evidence.md" >> "$GITHUB_STEP_SUMMARY"
        exit "$code"
