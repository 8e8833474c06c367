def triple(n):
    """R30: triples.

    >>> triple(1)
    3
    """
    return n * 3  # R31


# R20
class Contract:
    def test_inherited(self):  # R21
        assert self

    def test_replaced(self):  # R22
        assert self
