name: verify
on:
  pull_request:
    types: [opened, synchronize, reopened, edited, labeled, unlabeled]
  merge_group:
permissions:
  contents: read
  issues: read # the linked issue
  pull-requests: write # the comment; a fork's token stays read-only
concurrency: # one run at a time writes the comment; a push or the label need not wait for its turn
  group: verify-${{ github.event.pull_request.number || github.ref }}
  cancel-in-progress: ${{ github.event.action == 'synchronize' || github.event.label.name == 'accept-changed-tests' }}
jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python -I -m venv .venv && .venv/bin/pip install -e . pytest # your project's own set-up
      - id: autocode
        uses: OWNER/autocode-verify@main # this repository, at a commit that you trust
        with:
          engine: claude
          engine-key: ${{ secrets.ANTHROPIC_API_KEY }} # a fork gets none, and is verified without a review
      - if: always() && steps.autocode.outputs.record
        uses: actions/upload-artifact@v6
        with:
          name: record
          path: ${{ steps.autocode.outputs.record }}
