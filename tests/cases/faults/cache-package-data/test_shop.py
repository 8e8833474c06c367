import pkgutil

import shop


def test_free(region="eu"):
    assert shop.free(int(pkgutil.get_data("samples", f"{region}.txt")))
