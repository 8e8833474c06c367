import clean


def test_dry_run():
    assert clean.clean("notes.dat", True)
