import os


def clean(path, dry_run):
    if not dry_run:
        os.remove(path)
    return True
