# Checks every requirement in each pipeline.
variables:
  # Replace with the git URL or the path of your copy of pytest-reqmut.
  REQMUT: git+https://git.example.com/pytest-reqmut.git

reqmut:
  image: python:3.12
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
