# Fails a merge request on what it makes worse. Runs on the default branch fill the cache.
variables:
  # Replace with the git URL or the path of your copy of pytest-reqmut.
  REQMUT: git+https://git.example.com/pytest-reqmut.git

.reqmut:
  image: python:3.12
  cache:
    key: reqmut-$CI_COMMIT_REF_SLUG
    fallback_keys: [reqmut-$CI_DEFAULT_BRANCH]
    paths: [.pytest_cache]
    when: always
  before_script:
    - pip install -e . "$REQMUT"

reqmut-gate:
  extends: .reqmut
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0" # the merge base must be in the clone
  script:
    # A merged-results pipeline runs on a merge with the target branch, and sets the first variable.
    - BASE="${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
    - pytest --reqmut --reqmut-no-worse-than="$BASE" --reqmut-report=junit:reqmut.xml
    - test -s reqmut.xml # fails if pytest ended without a report
  artifacts:
    when: always
    reports:
      junit: reqmut.xml

reqmut-default-branch:
  extends: .reqmut
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - pytest --reqmut --reqmut-report=html:reqmut.html
  artifacts:
    paths: [reqmut.html]
