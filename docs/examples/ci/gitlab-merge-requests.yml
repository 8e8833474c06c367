# Fails a merge request on what it makes worse. The default branch checks everything, and fills
# the cache that merge requests start from.
.reqmut:
  stage: test
  image: python:3.12
  variables:
    GIT_DEPTH: "0" # the merge base must be in the clone
    # The git URL or the path of your copy of pytest-reqmut.
    REQMUT: git+https://git.example.com/pytest-reqmut.git
  cache:
    key: reqmut-$CI_COMMIT_REF_SLUG
    fallback_keys: [reqmut-$CI_DEFAULT_BRANCH]
    paths:
      - .pytest_cache
    when: always
  before_script:
    # Change this to whatever installs your project and its tests' packages.
    - pip install -e . "$REQMUT"
  artifacts:
    when: always
    reports:
      junit: reqmut.xml

reqmut-gate:
  extends: .reqmut
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    # A merged-results pipeline runs on a merge with the target branch, and sets the first variable.
    - BASE="${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
    - python -m pytest --reqmut --reqmut-no-worse-than="$BASE" --reqmut-report="junit:$CI_PROJECT_DIR/reqmut.xml"
    - test -s reqmut.xml # fails if pytest ended without a report

reqmut-default-branch:
  extends: .reqmut
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - python -m pytest --reqmut --reqmut-report="junit:$CI_PROJECT_DIR/reqmut.xml"
