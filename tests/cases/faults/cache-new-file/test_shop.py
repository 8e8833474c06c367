import pathlib

import shop


def test_free(region="eu"):
    override = pathlib.Path(f"{region}.json")
    assert shop.free(int(override.read_text()) if override.exists() else 75)
