- id: autocode-verify
  name: autocode verify
  description: Verifies the commit that is being pushed. Give --auto, or --base and the criteria, in `args`.
  # pre-commit puts this hook's own environment in front, and the checks need the project's.
  entry: >-
    bash -c 'own=$VIRTUAL_ENV; PATH=${PATH#"$own/bin:"}; unset VIRTUAL_ENV;
    exec "$own/bin/autocode-verify" verify --ignore-git-env --merge-base --branch "${PRE_COMMIT_TO_REF:-HEAD}" "$@"' --
  args: [--auto]
  language: python
  stages: [pre-push]
  pass_filenames: false
  always_run: true
  minimum_pre_commit_version: "3.2.0"
