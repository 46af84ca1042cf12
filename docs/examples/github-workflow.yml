name: verify
on: pull_request
permissions:
  contents: read
jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -m venv .venv && .venv/bin/pip install -e . pytest # your project's own set-up
      - id: autocode
        uses: OWNER/autocode-verify@main # this repository, at a commit that you trust
        with:
          criteria: criteria.json
          flags: --adversarial
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: record
          path: ${{ steps.autocode.outputs.record }}
