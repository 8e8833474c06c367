"""A small function with three rules, and tests of two of them."""

FARE = """
    NIGHT = 1.5
    def fare(km, night=False, bags=0, pet=False):
        extra = bags * 2
        price = km * 7
        if night:
            price *= NIGHT
        if extra:
            price += extra
        if pet:
            price += 9
        return round(price, 2)
    def unused(a):
        return a + 1
    """
TESTED = {"R1": ("", "fare(1, night=True)"), "R2": ("", "fare(1, bags=1)")}
