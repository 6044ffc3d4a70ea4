"""Compare a file's rows with the count and the total in its trailer, or in its control file."""

import io
import re
from decimal import Decimal, localcontext

import pyarrow as pa
import pyarrow.compute as pc

from hippo.errors import SourceError
from hippo.sources.columns import strings
from hippo.sources.contract import Contract
from hippo.sources.feed import Feed
from hippo.sources.feed_layout import Trailer, span_of
from hippo.sources.feed_netting import Status
from hippo.sources.readers.cells import Cells, TrailerRow
from hippo.sources.readers.delimited import top_rows
from hippo.sources.readers.lines import END_OF_FILE, Lines
from hippo.sources.readers.text import Text
from hippo.sources.rules import Rules
from hippo.sources.selection import MOST_CONTROL_BYTES
from hippo.sources.validation import numbers, values
from hippo.sources.validation.checked import Checked
from hippo.sources.validation.mapped import Mapped
from hippo.sources.validation.records import Batch

_SUMMED = pa.decimal128(38, 12)
_MOST_WAITING = 8
_SEPARATORS = "|\t;,"  # the comma last, since a total may have one


class Totals:
    def __init__(self, rules: Rules) -> None:
        self.feed, self.contract = rules.feed, rules.contract
        self.records = self.unreadable = 0
        self.as_written = self.reversals_negative = self.ignored = Decimal(0)
        self._waiting: list[Cells] = []  # summed in batches, since each sum has a fixed cost

    def add(self, cells: Cells) -> None:
        self.records += len(cells.positions)
        if self.feed and self.feed.trailer and self.feed.trailer.amount_field:
            if self._waiting and (len(self._waiting) == _MOST_WAITING or cells.is_json != self._waiting[0].is_json):
                self._add_up(self.feed, self.feed.trailer)
            self._waiting.append(cells)

    def _add_up(self, feed: Feed, trailer: Trailer) -> None:
        if not (waiting := self._waiting):
            return
        self._waiting = []
        columns = {name: pa.concat_arrays([it.columns[name] for it in waiting]) for name in waiting[0].columns}
        positions = pa.concat_arrays([it.positions for it in waiting])
        mapped = self._mapped(feed, waiting[0]._replace(positions=positions, columns=columns))
        amount = getattr(feed.fields, trailer.amount_of)
        texts = mapped.texts(amount)
        terms = [values.check_distinct(text, lambda it: mapped.parsed(amount, it)).values for text in texts]
        self.unreadable += sum(
            it.null_count - pc.equal(text, "").true_count for it, text in zip(terms, texts, strict=True)
        )
        # A row is in its partner's total even if Hippo will reject it, so an empty term doesn't void the others.
        rows = numbers.total([Checked(term.fill_null(0)) for term in terms]).values.cast(_SUMMED, safe=False)
        signed = rows
        with localcontext(prec=60):
            if isinstance(feed.status, Status):
                signed = pc.if_else(mapped.has_status(feed.status.reversal), pc.negate(pc.abs(rows)), rows)
                self.ignored += _sum(rows.filter(mapped.has_status(feed.status.ignore)))
            self.as_written += _sum(rows)
            self.reversals_negative += _sum(signed)

    def check_file(self, name: str, content: bytes) -> None:
        assert self.feed
        self.check(control_row(name, content, self.contract, self.feed.encoding, self.feed.delimiter))

    def check(self, row: TrailerRow) -> None:
        assert self.feed and self.feed.trailer
        trailer = self.feed.trailer
        if trailer.file and trailer.starts_with and not row.text.lstrip(' "').startswith(trailer.starts_with):
            raise SourceError(f"{row.where}: it doesn't start with {trailer.starts_with}. Get the file again.")
        if trailer.count_field:
            self._check_count(row, trailer)
        if trailer.amount_field:
            self._check_amount(row, trailer, self.feed)

    def _check_count(self, row: TrailerRow, trailer: Trailer) -> None:
        count = _field(row, trailer, trailer.count_field)
        if not re.fullmatch(r"[0-9][0-9,]{0,19}", count):
            raise SourceError(
                f"{row.where}: field {trailer.count_field} of the trailer is not a count. "
                "Check count_field in the feed file."
            )
        if (declared := int(count.replace(",", "")) - trailer.extra_rows) != self.records:
            raise SourceError(
                f"{row.where}: the trailer counts {declared:,} records, but the file has {self.records:,}. "
                "Get the file again, or set extra_rows if the count includes the header and the trailer."
            )

    def _check_amount(self, row: TrailerRow, trailer: Trailer, feed: Feed) -> None:
        self._add_up(feed, trailer)
        text = strings([_field(row, trailer, trailer.amount_field)])
        total = self._mapped(feed, Cells(text, text, {})).parsed(getattr(feed.fields, trailer.amount_of), text)
        if total.reasons is not None:
            raise SourceError(
                f"{row.where}: field {trailer.amount_field} of the trailer is not an amount ({total.reasons[0]}). "
                f"It is read like {trailer.amount_of}. Check amount_field in the feed file."
            )
        declared = _shown(total.values[0].as_py())
        sums = (self.as_written, self.reversals_negative)
        # Partners differ on whether rejected transactions are in the total.
        if declared not in [_shown(it - left_out) for it in sums for left_out in (0, self.ignored)]:
            unreadable = f" Both sums leave out cells that are not numbers: {self.unreadable:,}."
            raise SourceError(
                f"{row.where}: the trailer's total is {declared}, but the rows' {trailer.amount_of} adds up to "
                f"{_shown(sums[0])} as written, and to {_shown(sums[1])} with reversals negative."
                f"{unreadable if self.unreadable else ''} "
                "Get the file again, or check amount_field and amount_of."
            )

    def _mapped(self, feed: Feed, cells: Cells) -> Mapped:
        batch = Batch(pa.record_batch({"position": cells.positions}), cells.columns, cells.is_json)
        return Mapped(batch, feed, self.contract.reading)


def control_row(
    name: str, content: bytes, contract: Contract, encoding: str | None, delimiter: str | None
) -> TrailerRow:
    """A control file's last line. An empty file only says that its data file is complete."""
    if len(content) > MOST_CONTROL_BYTES:
        raise SourceError(
            f"{name} is over {MOST_CONTROL_BYTES // 1024} KiB, too large for a control file. Check trailer.file."
        )
    lines = (line.rstrip(f"\r\n{END_OF_FILE}") for line in Lines(Text(io.BytesIO(content), encoding), name, contract))
    *_, last = "", *filter(str.strip, lines)
    separator = next((it for it in (delimiter or "") + _SEPARATORS if it in last), " ")
    return TrailerRow(name, next(top_rows(last, separator), []), last)


def _field(row: TrailerRow, trailer: Trailer, place: int | str | None) -> str:
    if isinstance(place, str):
        return row.text[span_of(place)].strip()
    assert place
    return "".join(row.cells[place - 1 : place]).removeprefix(trailer.starts_with or "").strip()


def _sum(amounts: pa.Array) -> Decimal:
    return pc.sum(amounts, min_count=0).as_py()


def _shown(amount: Decimal) -> str:
    """To the six decimals that the ledger keeps, which also drops a float's noise."""
    return re.sub(r"0{1,4}$", "", f"{amount:z,.6f}")
