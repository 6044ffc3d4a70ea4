"""A price list in NADAC's layout for the sample's drugs. Its names and rates are made up, and are not CMS's."""

from collections.abc import Iterator
from datetime import date, timedelta
from random import Random

from hippo.sample.market import Drug

_SEED = 1927
_HEADER = (
    "NDC Description,NDC,NADAC Per Unit,Effective Date,Pricing Unit,OTC,Classification for Rate Setting,"
    "Corresponding Generic Drug NADAC Per Unit,Corresponding Generic Drug Effective Date,As of Date"
)
_WEEKS = [date(2025, 1, 1) + timedelta(weeks=week) for week in range(26)]
_STEMS = ("ALVO", "BREXA", "CORMI", "DELVA", "ENTU", "FARO")
_ENDINGS = ("DRENE", "MIVAX", "PLORA", "QUINT", "ZELAN")
# By a drug's place in the market. The others cost the pharmacies a little less than they are paid.
_COST_SHARES = {2: 0.35, 7: 1.3, 12: 0.6, 22: 1.2, 27: 0.8, 28: 1.06}
_BRANDS_WITH_A_GENERIC, _NOT_LISTED, _LISTED_FROM_APRIL = (4, 9, 26), 17, 24


def price_list(drugs: list[Drug]) -> list[str]:
    random = Random(_SEED)
    return [_HEADER, *(row for place, drug in enumerate(drugs) for row in _rows(place, drug, random))]


def _rows(place: int, drug: Drug, random: Random) -> Iterator[str]:
    form, unit = ("10 MG TABLET", "EA") if place < 20 else ("SOLUTION", "ML") if place < 26 else ("PEN", "EA")
    name = f"{_STEMS[place % len(_STEMS)]}{_ENDINGS[place % len(_ENDINGS)]} {form} (SYNTHETIC)"
    classification = "B" if place in _BRANDS_WITH_A_GENERIC or form == "PEN" else "G"
    rate = drug.unit_cents / 100 * _COST_SHARES.get(place, 0.88 + 0.1 * random.random())
    for number, week in enumerate(_WEEKS):
        if number % 4 == 0:
            rate, effective = rate * (0.98 + 0.04 * random.random()), f"{week:%m/%d/%Y}"
        generic = f"{rate * 0.3:.5f},{effective}" if place in _BRANDS_WITH_A_GENERIC else ","
        if place != _NOT_LISTED and (place != _LISTED_FROM_APRIL or week.month >= 4):
            yield f"{name},{drug.ndc},{rate:.5f},{effective},{unit},N,{classification},{generic},{week:%m/%d/%Y}"
