"""How often the gate holds an honest month, and how many faults it holds and names rightly, with default settings.

The builds come from a generator outside the repository, with 20 faults of its own. `qa_faults.py` adds a second set.
"""

import argparse
import importlib.util
import os
import re
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from benchmarks import qa_faults
from hippo.settings import Settings
from qa.config import CHECKPOINTS
from qa.run import run_direct
from qa.synthetic import write_table

GENERATOR = Path(__file__).parents[2] / "shared" / "data" / "rate-build" / "generator.py"
_MONTHS, _FAULTY_MONTH = 13, 9  # a first build and twelve more. A payer joins in the month that gets the faults
# The generator describes these faults' segments in a sentence. A right answer names one of the alternatives.
_SEGMENTS = {
    "join_fan_out": ("Payer 4", "Payer 4, MS-DRG"),  # only its DRGs fan out
    "networks_swapped": ("Payer 3",),
    "per_diem_as_case_rate": ("hospital_per_diem_to_dol", "Inpatient"),
    "regenerated_keys_hide_doubling": ("whole build",),
    "leading_zeros_lost": ("MS-DRG", "CPT"),
    "drg_rates_halved": ("MS-DRG", "Inpatient"),
}
_SMALL_FAULTS = {
    "a payer's rates, all": ("payer_id = '7'", (1.14, 1.16)),
    "a small payer's rates, all": ("payer_id = '24'", (1.14, 1.16)),
    "a state's rates, all": ("state = 'VA'", (1.14, 1.16)),
    **{f"{n}% of a payer's rates": (f"payer_id = '7' AND hash(roid) % 100 < {n}", (2,)) for n in (2, 3, 4, 5)},
}


class Case(NamedTuple):
    group: str
    name: str
    stage: str
    segments: tuple[str, ...]
    write: Callable[..., str]


def load_generator() -> ModuleType:
    if not GENERATOR.exists():
        raise SystemExit(f"Skipped: the generator of rate builds isn't at {GENERATOR}.")
    spec = importlib.util.spec_from_file_location("generator", GENERATOR)
    assert spec and spec.loader
    spec.loader.exec_module(generator := importlib.util.module_from_spec(spec))
    return generator


def cases(generator: Any) -> Iterator[Case]:
    for name, write in generator.FAULTS.items():
        yield Case("first", name, write.stage, _SEGMENTS.get(name, (write.segment,)), write)
    for name, fault in qa_faults.FAULTS.items():
        yield Case("second", name, fault.stage, fault.segments, partial(_write_damaged, generator, fault))
    for name, (where, factors) in _SMALL_FAULTS.items():
        for factor in factors:
            sql = qa_faults.change(where, payer_negotiated_rate=f"payer_negotiated_rate * {factor}")
            write = partial(generator.clean_month, damage={qa_faults.RAW: sql})
            yield Case("small", f"{name} x{factor}", qa_faults.RAW, (), write)


def _write_damaged(generator: Any, fault: qa_faults.Fault, out: Path, month: int, **options: Any) -> str:
    """The generator makes the raw table from the clean spine, so a fault of the spine is applied to both."""
    damage = {fault.stage: fault.sql} | ({qa_faults.RAW: fault.sql} if fault.stage == qa_faults.SPINE else {})
    return generator.clean_month(out, month, damage=damage, **options)


def check(home: Path, tables: Path, month: str, baseline: str | None = None) -> dict[str, Any]:
    parameters = {"version": "v1", "sub_version": month, "parquet_dir": str(tables), "baseline": baseline}
    return run_direct(Settings(home=home), checkpoint="all", **parameters).flat()


def is_named_rightly(case: Case, outcome: dict[str, Any]) -> bool:
    """The first cause is at the fault's stage, and its segment is the fault's: no wider, and no part of it."""
    first = outcome["cause_details"][0]
    segment = re.sub(r" \(\d+\)$", "", first["segment"] or "whole build").removeprefix("the ")
    return first["checkpoint"] == case.stage and any(each in case.segments for each in segment.split(" and "))


def calibrate(generator: Any, scratch: Path, chosen: list[Case], seed: int, scale: float) -> Counter[str]:
    size, scores = {"seed": seed, "scale": scale}, Counter[str]()
    home, before, clean, tables = (scratch / name for name in ("home", "before", "clean", "tables"))
    for month in range(_MONTHS):
        if month == _FAULTY_MONTH:
            shutil.copytree(home, before, copy_function=os.link)
        folder = clean if month == _FAULTY_MONTH else tables
        outcome = check(home, folder, generator.clean_month(folder, month, **size), None if month else "none")
        if outcome["verdict"] != "release":
            scores["clean held"] += 1
            print(f"  honest month {month}: {outcome['causes']}", flush=True)
        shutil.rmtree(tables, ignore_errors=True)
    for case in chosen:
        shutil.rmtree(home)
        shutil.copytree(before, home, copy_function=os.link)
        outcome = check(home, tables, case.write(tables, _FAULTY_MONTH, reuse=clean, **size))
        held = outcome["verdict"] == "hold"
        right = held and is_named_rightly(case, outcome)
        scores.update({f"{case.group} faults": 1, f"{case.group} held": held, f"{case.group} named": right})
        mark = "missed" if not held else "held" if right or not case.segments else "misnamed"
        print(f"  {mark:8} {case.name}: {outcome['causes']}", flush=True)
    return scores


def first_month_of_creep(generator: Any, scratch: Path, **size: float) -> str:
    """The generator's creep, checked month by month. In `calibrate` it arrives all at once."""
    for month in range(_MONTHS):
        name = generator.FAULTS["slow_creep"](scratch / "tables", month, **size)
        outcome = check(scratch / "creep", scratch / "tables", name, None if month else "none")
        if outcome["verdict"] != "release":
            return f"held in month {month}: {outcome['causes']}"
    return "missed"


def held_of_the_demo_s(scratch: Path) -> int:
    """The demo's generator has other churn: rates that come and go, and hospital prices with long tails."""
    held = 0
    for number in range(_MONTHS):
        month = f"{2025 + (number + 6) // 12}_{(number + 6) % 12 + 1:02}"
        for checkpoint in CHECKPOINTS:
            write_table(scratch / month, checkpoint, month)
        outcome = check(scratch / "home", scratch / month, month, None if number else "none")
        if outcome["verdict"] != "release":
            held += 1
            print(f"  honest month {month}: {outcome['causes']}", flush=True)
        shutil.rmtree(scratch / month)
    return held


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, action="append", help="default: 1, 2 and 3")
    parser.add_argument("--scale", type=float, action="append", help="1 is about 320,000 rows. Default: 0.3 and 1")
    parser.add_argument("--faults", action="append", help="first, second, small, none, or a name. Default: both sets")
    parser.add_argument("--demo", action="store_true", help="only twelve honest months of the demo's generator")
    arguments = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("HIPPO_")]:
        del os.environ[name]  # the defaults are what is measured
    if arguments.demo:
        with tempfile.TemporaryDirectory(prefix="hippo-benchmark-") as scratch:
            print(f"Honest months held: {held_of_the_demo_s(Path(scratch))} of {_MONTHS - 1}")
        return
    generator, lines = load_generator(), []
    chosen = [
        case for case in cases(generator) if {case.group, case.name} & {*(arguments.faults or ("first", "second"))}
    ]
    for scale in arguments.scale or (0.3, 1):
        for seed in arguments.seed or (1, 2, 3):
            print(f"Scale {scale}, seed {seed}", flush=True)
            with tempfile.TemporaryDirectory(prefix="hippo-benchmark-") as scratch:
                scores = calibrate(generator, Path(scratch), chosen, seed, scale)
                if "small" in (arguments.faults or ()):
                    print("  creep", first_month_of_creep(generator, Path(scratch), seed=seed, scale=scale))
            sets = [
                f"{scores[f'{group} held']}, {scores[f'{group} named']} of {scores[f'{group} faults']}"
                for group in ("first", "second")
            ]
            lines.append(f"| {scale} | {seed} | {scores['clean held']} of {_MONTHS - 1} | {' | '.join(sets)} |")
    print(
        "\n| Scale | Seed | Honest months held | First set: held, named | Second set: held, named |", *lines, sep="\n"
    )


if __name__ == "__main__":
    main()
