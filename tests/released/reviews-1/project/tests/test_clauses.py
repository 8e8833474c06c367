"""Tests of single clauses of SPEC.md.

Each takes its expected values from the text, and fails on a fault that the suite
once missed. Those faults are kept in reqmut-patches/.
"""

from shipping import Order, shipping_cost


# R1: "Pickup is never free."
def test_a_large_pickup_is_not_free():
    assert shipping_cost(Order(total=100, method="pickup")) == 9
