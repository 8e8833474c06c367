# Splits the mutants over four machines, and gates on the merged result.
variables:
  # Replace with the git URL or the path of your copy of pytest-reqmut.
  REQMUT: git+https://git.example.com/pytest-reqmut.git

reqmut-shard:
  image: python:3.12
  parallel: 4
  cache:
    key: reqmut-$CI_NODE_INDEX-$CI_COMMIT_REF_SLUG
    fallback_keys: [reqmut-$CI_NODE_INDEX-$CI_DEFAULT_BRANCH]
    paths: [.pytest_cache]
    when: always
  script:
    - pip install -e . "$REQMUT"
    - >-
      pytest --reqmut --reqmut-shard="$CI_NODE_INDEX/$CI_NODE_TOTAL"
      --reqmut-report="json:shard-$CI_NODE_INDEX.json"
  artifacts:
    when: always
    paths: [shard-*.json]

reqmut-merge:
  image: python:3.12
  needs: [reqmut-shard]
  script:
    - pip install "$REQMUT"
    - >-
      reqmut merge shard-*.json --reqmut-fail-under=80
      --reqmut-report=junit:reqmut.xml
      --reqmut-report=html:reqmut.html
  artifacts:
    when: always
    paths: [reqmut.html]
    reports:
      junit: reqmut.xml
