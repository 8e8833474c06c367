from enum import Enum, auto

WINDOW = 30
KEEP = 0.9


class State(Enum):
    NEW = auto()
    PAID = auto()
    SHIPPED = auto()
    DELIVERED = auto()
    CANCELLED = auto()
    RETURNED = auto()
    EXPIRED = auto()


class IllegalMove(Exception):
    pass


class Order:
    def __init__(self, price):
        self.price = price
        self.state = State.NEW
        self.received = 0
        self.refund = 0
        self.tracking = None
        self.log = []

    def handle(self, event, value=0):
        match self.state, event:
            case State.NEW, "pay":
                if value < self.price:
                    raise ValueError("not enough")
                self.received = value
                self._move(State.PAID)
            case State.PAID, "ship":
                self.tracking = f"T{value:06d}"
                self._move(State.SHIPPED)
            case State.SHIPPED, "deliver":
                self._move(State.DELIVERED)
            case State.NEW | State.PAID, "cancel":
                self.refund = self.received
                self._move(State.CANCELLED)
            case State.DELIVERED, "return" if value <= WINDOW:
                self.refund = round(self.received * KEEP, 2)
                self._move(State.RETURNED)
            case State.NEW, "tick":
                if value >= 48:
                    self._move(State.EXPIRED)
            case _:
                raise IllegalMove(event)

    def _move(self, target):
        self.log.append((self.state, target))
        self.state = target
