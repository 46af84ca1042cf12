name: verify
on:
  pull_request:
    types: [opened, synchronize, reopened, labeled, unlabeled]
  merge_group:
permissions:
  contents: read
  issues: read # the linked issue
  pull-requests: write # the comment; a fork's token stays read-only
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
      - run: python -I -m venv .venv && .venv/bin/pip install -e . pytest # your project's own set-up
      - id: autocode
        uses: OWNER/autocode-verify@main # this repository, at a commit that you trust
        with:
          engine: claude
          engine-key: ${{ secrets.ANTHROPIC_API_KEY }} # a fork gets none, and is verified without a review
      - if: always() && steps.autocode.outputs.record
        uses: actions/upload-artifact@v4
        with:
          name: record
          path: ${{ steps.autocode.outputs.record }}
