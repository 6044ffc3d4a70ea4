"""Charts that several sections draw."""

from collections.abc import Sequence
from decimal import Decimal
from functools import partial

from markupsafe import Markup

from hippo.pages import bar_chart
from hippo.pages.formats import money


def signed_bars(amounts: Sequence[tuple[str, Decimal]], above: str = "Increase", below: str = "Decrease") -> Markup:
    """Money, in one colour above zero and another below."""
    series = {
        above: [amount if amount > 0 else None for _, amount in amounts],
        below: [amount if amount < 0 else None for _, amount in amounts],
    }
    return bar_chart([label for label, _ in amounts], series, show=partial(money, signed=True))
