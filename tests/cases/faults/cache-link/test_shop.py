import json

import shop


def test_free():
    assert shop.free(json.load(open("current.json")))
