"""The price of an order of cinema tickets."""

SEATS = {
    "standard": 12.0,
    "recliner": 18.0,
    "box": 40.0,
}
MINIMUM_AGE = {"R": 17}
CHILD_UNDER = 13
EVENING = 17
GROUP_SIZE = 8


def format_extra(screen: str) -> float:
    match screen:
        case "3d":
            return 2.5
        case "imax":
            return 6.0
    return 0.0


def booking_fee(online: bool, member: bool) -> float:
    return 1.25 if online and not member else 0.0


def ticket(age: int, seat: str = "standard", hour: int = 20, screen: str = "2d") -> float:
    price = SEATS[seat]
    price = price / 2 if age < CHILD_UNDER else price
    price -= 3 if hour < EVENING else 0
    return price + format_extra(screen)


def order(
    ages: list[int],
    seat: str = "standard",
    hour: int = 20,
    screen: str = "2d",
    rating: str = "G",
    online: bool = False,
    member: bool = False,
) -> float:
    if any(age < MINIMUM_AGE.get(rating, 0) for age in ages):
        raise ValueError("too young for this film")
    total = sum(ticket(age, seat, hour, screen) for age in ages)
    factor = 0.85 if len(ages) >= GROUP_SIZE else 1
    total *= factor
    total += booking_fee(online, member)
    return round(total, 2)
