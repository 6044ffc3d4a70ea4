"""What a file's kind and its feed say about its columns."""

from hippo.sources import nadac
from hippo.sources.feed import Feed
from hippo.sources.feed_layout import span_of
from hippo.sources.feed_values import Amount, Moment
from hippo.sources.file import File
from hippo.sources.readers.layout import Layout
from hippo.sources.validation.values import is_number

_AS_GIVEN = ("format", "delimiter", "quoting", "encoding", "sheet", "skip_rows", "trimmed_lines", "trailer")


def layout_of(file: File) -> Layout:
    if feed := file.rules.feed:
        return _feed_layout(feed)
    if file.kind == "nadac":
        return nadac.layout_of(file.rules.contract)
    source = file.rules.contract.sources[file.kind]
    columns = {field: [field, *(name for name, it in source.aliases.items() if it == field)] for field in source.fields}
    if file.kind == "pharmacies":
        return Layout(columns, optional=frozenset(columns.keys() - source.required), hand_edited=True)
    remedy = "Check its folder. A partner's own layout needs a feed file: see `hippo feed init`."
    return Layout(columns, amounts=frozenset(amount_columns(file)), remedy=remedy)


def amount_columns(file: File) -> dict[str, str]:
    """Each column of numbers, with its decimal mark."""
    if feed := file.rules.feed:
        return {column.lower(): it.decimal or feed.decimal for it in _amounts(feed) for column in it.columns}
    return {field: "." for field, type_ in file.rules.contract.sources[file.kind].fields.items() if is_number(type_)}


def required_in_json(file: File) -> set[str]:
    """JSON often leaves out what a record doesn't have. These are the columns that some record must have."""
    if not (feed := file.rules.feed):
        return set()
    # A file without reversals needs neither. A reversal that lacks one is rejected.
    of_reversals = ("claim_id", "order")
    if file.rules.contract.reading.refuse_ambiguous_files:
        needed = [it for field, it in feed.values() if it.default is not None or field not in of_reversals]
    else:
        needed = [
            it for field, it in feed.values() if it.default is None and not field.startswith(("keep.", *of_reversals))
        ]
    return {column.lower() for value in needed for column in value.columns}


def _feed_layout(feed: Feed) -> Layout:
    aliases = {column.lower(): others for column, others in feed.aliases.items()}
    totalled = getattr(feed.fields, feed.trailer.amount_of if feed.trailer else "price")
    times = [value for value in (*(it for _, it in feed.fields), *feed.order) if isinstance(value, Moment)]
    return Layout(
        {column: [heading, *aliases.get(column, ())] for column, heading in feed.headings.items()},
        optional=frozenset(map(str.lower, feed.optional_columns)),
        names=list(feed.columns or ()),
        spans=list(map(span_of, feed.columns.values())) if isinstance(feed.columns, dict) else (),
        amounts=frozenset(column.lower() for it in _amounts(feed) for column in it.columns),
        whole_amounts=frozenset(name.lower() for it in _amounts(feed) if it.implied_decimals for name in it.columns),
        times=frozenset(column.lower() for it in times for column in it.columns),
        decimal_commas=feed.decimal_commas,
        total_has_comma=(totalled.decimal or feed.decimal) == ",",
        is_feed=True,
        remedy=f"Correct the feed file of {feed.name}, or ask the partner for a corrected file.",
        **{key: getattr(feed, key) for key in _AS_GIVEN},
    )


def _amounts(feed: Feed) -> list[Amount]:
    return [value for _, value in feed.values() if isinstance(value, Amount)]
