"""The terms of the reconciliation a second time, row by row. It imports nothing from the product."""

from collections import Counter

from tests.support.oracle import Claim, Ignored, Invalid


def terms(state, amount="price"):
    """Dollars by feed, month of fill, month of payment and term. A month is None where the row has no such date."""
    found, seen = Counter(), set()
    for source, counts, records in state.files:
        feed = "default" if source in ("claims", "reverts") else source
        for record in records:
            kind, identity, row = record
            is_first = counts and record not in seen
            if counts and identity:
                seen.add(record)
            for term, filled, paid, value in _lines(state, kind, identity, row, counts, is_first, amount):
                found[feed, _month(filled), _month(paid), term] += value or 0
    return found


def _lines(state, kind, identity, row, counts, is_first, amount):
    netted, sent = state.netted, getattr(row, amount)
    filled, paid = _dates(row)
    trusted = (netted.claims if kind == "claims" else netted.reverts).get(identity) == row
    outcome = (netted.of_claim if kind == "claims" else netted.of_revert).get(identity)
    if not counts:
        term = "replaced"
    elif isinstance(row, Ignored):
        term = "ignored"
    elif not is_first:
        term = "repeated"
    elif isinstance(row, Invalid):
        term = "rejected" if not identity or (kind, identity) in state.unsettled else "replaced"
    elif (kind, identity, row) in state.superseded or (trusted and outcome == "repeated"):
        term = "repeated"
    elif not trusted:
        term = "conflicted" if (kind, identity) in state.unsettled else "replaced"
    else:
        term = {"tied": "conflicted", "no_claim": "unmatched", "ambiguous": "unmatched"}.get(outcome)
    if term:
        yield term, filled, paid, sent
        return
    claim_id = identity if kind == "claims" else netted.applies_to[identity]
    claim = netted.claims[claim_id]
    term, filled = "net" if state.chain_of(claim) else "out_of_scope", claim.timestamp.date()
    if outcome == "reversal":
        cancelled = netted.amount(claim_id, amount) or 0
        yield term, filled, paid, -cancelled
        yield "reversal_difference", filled, paid, sent + cancelled if sent else 0
        return
    yield term, filled, paid, sent
    if claim_id in netted.replaced_by:
        yield term, filled, netted.replaced_on(claim_id), -(sent or 0)
        yield "replaced", filled, netted.replaced_on(claim_id), sent


def _dates(row):
    if isinstance(row, Invalid | Ignored):
        return row.filled, row.paid_date
    paid = row.timestamp.date() if row.feed == "default" else row.paid_date
    return row.timestamp.date() if isinstance(row, Claim) else row.filled, paid


def _month(day):
    return day and f"{day:%Y-%m}"
