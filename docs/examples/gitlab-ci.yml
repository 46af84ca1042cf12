verify:
  image: python:3.12-trixie
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: 0
  before_script:
    # The reviewer's key is a masked CI/CD variable. From here on, no command inherits it.
    - export -n AUTOCODE_ENGINE_KEY
    # The reviewer needs Node. A fork's pipeline has no key, and is verified without a review.
    - if [ -n "${AUTOCODE_ENGINE_KEY:-}" ]; then apt-get update -qq && apt-get install -qqy --no-install-recommends nodejs npm ripgrep; fi
    # From outside the checkout, where Python and pip would find the merge request's modules and settings.
    - (cd / && unset PYTHONPATH && python -I -m venv /opt/autocode && /opt/autocode/bin/pip install "git+$AUTOCODE_URL")
    - python -I -m venv .venv && .venv/bin/pip install -e . pytest # your project's own set-up
  script:
    - git fetch origin "+refs/heads/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME:refs/remotes/origin/$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - printf %s "${AUTOCODE_ENGINE_KEY:-}" | /opt/autocode/bin/python -I -m autocode ci gitlab --engine claude --key-stdin --junit junit.xml
  artifacts:
    when: always
    paths: [.autocode/verification/]
    reports:
      junit: junit.xml
