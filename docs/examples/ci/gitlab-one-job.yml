# Checks every requirement in each pipeline.
variables:
  # Replace with the git URL or the path of your copy of pytest-reqmut.
  REQMUT: git+https://git.example.com/pytest-reqmut.git

reqmut:
  image: python:3.12
  cache:
    key: reqmut-$CI_COMMIT_REF_SLUG
    fallback_keys: [reqmut-$CI_DEFAULT_BRANCH]
    paths: [.pytest_cache]
    when: always
  script:
    - pip install -e . "$REQMUT"
    - >-
      pytest --reqmut --reqmut-fail-under=80
      --reqmut-report=junit:reqmut.xml
      --reqmut-report=html:reqmut.html
  artifacts:
    when: always
    paths: [reqmut.html]
    reports:
      junit: reqmut.xml
