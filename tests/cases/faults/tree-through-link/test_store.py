import store


def test_dry_run():
    assert store.save("settings.json", True)
