def save(path, dry_run):
    if not dry_run:
        open(path, "w").close()
    return True
