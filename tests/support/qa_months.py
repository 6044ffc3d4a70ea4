"""A small build in the documented CLD schema, as rows, and ways to spoil a month of it."""

import hashlib
from itertools import product

from tests.support.qa_builds import rows
from tests.support.qa_oracle import HOSPITALS

NETWORKS = {1: ("7", "PPO"), 2: ("7", "HMO"), 3: ("21", "PPO"), 4: ("21", "HMO"), 5: ("30", "EPO")}
_KINDS = [*HOSPITALS, "PhysicianGroup", "Imaging Center"]


def month(providers=range(10), codes=range(12), networks=NETWORKS, level=1.0):
    table = []
    for network, provider, code in product(networks, providers, codes):
        payer, plan = NETWORKS[network]
        rate = round((50 + 13 * code + provider + network) * level, 2)
        table += rows(
            roid=hashlib.md5(f"{payer}|{network}|{provider}|{code}".encode()).hexdigest(),
            provider_id=f"p{provider}",
            provider_type=_KINDS[provider % len(_KINDS)],
            state=["OH", "TX", "CA"][provider % 3],
            payer_id=payer,
            payer_name=f"Payer {payer}",
            network_id=network,
            network_name=f"Payer {payer} {plan}",
            billing_code=str(100 + code),
            payer_negotiated_rate=rate,
            canonical_rate=rate,
        )
    return table


def scaled(table, factor, where, column="canonical_rate"):
    return [row | {column: row[column] * factor} if where(row) else row for row in table]


def repriced(table, number):
    """As in another month: a few rows' rates have moved a little."""
    rates = ("canonical_rate", "payer_negotiated_rate")
    return [
        row | {name: row[name] * (1 + number % 40 / 1000) for name in rates} if row["roid"].endswith("0") else row
        for row in table
    ]


def of_payer(payer):
    return lambda row: row["payer_id"] == payer
