"""Seeded deliveries for the claims benchmark, with the figures that they must publish."""

from benchmarks.data.deliveries import DENSE, NATIONAL, Delivery, Expected
from benchmarks.data.files import cached, write

__all__ = ["DENSE", "NATIONAL", "Delivery", "Expected", "cached", "write"]
