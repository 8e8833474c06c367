collect_ignore_glob = ["*/project"]  # the project that a release's files were made from
