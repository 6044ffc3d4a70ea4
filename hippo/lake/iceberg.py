"""One of the lake's tables in Iceberg. Its data files are the month files themselves."""

import hashlib
import re
from collections.abc import Iterator

from pyiceberg import types
from pyiceberg.catalog import Catalog
from pyiceberg.exceptions import NoSuchTableError
from pyiceberg.io.pyarrow import parquet_file_to_data_file
from pyiceberg.manifest import DataFile
from pyiceberg.partitioning import PartitionField, PartitionSpec
from pyiceberg.schema import Schema
from pyiceberg.table import Table, Transaction
from pyiceberg.table.snapshots import Snapshot
from pyiceberg.table.update.snapshot import ManageSnapshots
from pyiceberg.transforms import IdentityTransform, MonthTransform

from hippo.analytics.catalog import CATALOG
from hippo.errors import ConfigError
from hippo.lake.files import Lake

_TYPES = {
    "boolean": types.BooleanType(),
    "count": types.LongType(),
    "date": types.DateType(),
    "decimal": types.DecimalType(38, 6),
    "rate": types.DecimalType(10, 9),
    "timestamp": types.TimestamptzType(),
    "uuid": types.UUIDType(),
}
_LEDGER, _REVISION, _FILES = "hippo.ledger", "hippo.revision", "hippo.files"


class IcebergTable:
    def __init__(self, lake: Lake, catalog: Catalog, name: str) -> None:
        root = lake.store.url("").rstrip("/")
        self.name, self._root = name, f"{root}/" if "://" in root else f"file://{root}/"
        self._catalog, self._identifier, self._ledger = catalog, (lake.settings.iceberg_namespace, name), lake.folder
        try:
            self._table, self.exists = catalog.load_table(self._identifier), True
        except NoSuchTableError:
            self.exists = False
        if self.exists and self._table.properties.get(_LEDGER) != self._ledger:
            raise ConfigError(
                f"The Iceberg table {'.'.join(self._identifier)} isn't this ledger's, so Hippo leaves it alone. Set "
                "another HIPPO_ICEBERG_NAMESPACE."
            )

    def create_if_missing(self) -> None:
        if not self.exists:
            self._table, self.exists = self._create(), True

    def commit(self, revision: int, keys: list[str], close: str | None, is_latest: bool) -> None:
        """An older revision gets its tags, and leaves the current snapshot as it is."""
        table, paths = self._table, {self._root + key for key in keys}
        digest = hashlib.sha256("\n".join(sorted(paths)).encode()).hexdigest()
        is_current = is_latest or revision >= int(table.properties.get(_REVISION, 0))
        candidates = [table.current_snapshot()] if is_current else table.snapshots()
        same = (it.snapshot_id for it in candidates if it and it.summary and it.summary.get(_FILES) == digest)
        with table.transaction() as transaction:
            snapshot_id = next(same, None) or self._add_snapshot(transaction, paths, digest, is_current)
            if is_current and table.properties.get(_REVISION) != str(revision):
                transaction.set_properties({_REVISION: str(revision)})
            for tag in filter(None, (f"r{revision}", close)):
                if not ((ref := table.refs().get(tag)) and ref.snapshot_id == snapshot_id):
                    ManageSnapshots(transaction).create_tag(snapshot_id, tag).commit()

    def drop_closes_but(self, tags: set[str]) -> None:
        self._drop_tags(r"close_\d{4}_\d\d", tags)

    def expire(self, revisions: set[int]) -> set[str]:
        """Returns the keys of all that the table still needs. Tags that users made keep their snapshots."""
        table = self._table
        self._drop_tags(r"r\d+", {f"r{revision}" for revision in revisions})
        named = {ref.snapshot_id for ref in table.refs().values()}
        if unnamed := [it.snapshot_id for it in table.snapshots() if it.snapshot_id not in named]:
            table.maintenance.expire_snapshots().by_ids(unnamed).commit()
        metadata = table.metadata
        paths = {table.metadata_location, *(it.metadata_file for it in metadata.metadata_log)}
        paths |= {it.statistics_path for it in (*metadata.statistics, *metadata.partition_statistics)}
        manifests = {it.manifest_path: it for snapshot in table.snapshots() for it in snapshot.manifests(table.io)}
        paths |= {*manifests, *(snapshot.manifest_list for snapshot in table.snapshots())}
        paths |= {it.data_file.file_path for each in manifests.values() for it in each.fetch_manifest_entry(table.io)}
        # By the last parts alone, so that another spelling of the lake's URL frees nothing that is in use.
        return {self._ledger + path.rpartition(self._ledger)[2] for path in paths}

    def _add_snapshot(self, transaction: Transaction, paths: set[str], digest: str, is_current: bool) -> int:
        table = self._table
        held = {file.file_path: file for file in self._data_files(table.current_snapshot() if is_current else None)}
        with transaction.update_snapshot({_FILES: digest}, "main" if is_current else None).overwrite() as snapshot:
            for path in held.keys() - paths:
                snapshot.delete_data_file(held[path])
            for path in sorted(paths - held.keys()):
                snapshot.append_data_file(parquet_file_to_data_file(table.io, table.metadata, path))
        return snapshot.snapshot_id

    def _data_files(self, snapshot: Snapshot | None) -> Iterator[DataFile]:
        for manifest in snapshot.manifests(self._table.io) if snapshot else ():
            yield from (entry.data_file for entry in manifest.fetch_manifest_entry(self._table.io))

    def _drop_tags(self, pattern: str, kept: set[str]) -> None:
        if unwanted := [tag for tag in self._table.refs() if re.fullmatch(pattern, tag) and tag not in kept]:
            with self._table.manage_snapshots() as snapshots:
                for tag in unwanted:
                    snapshots.remove_tag(tag)

    def _create(self) -> Table:
        columns = CATALOG.views[self.name].columns
        fields = [
            types.NestedField(number, name, _TYPES.get(column.type, types.StringType()), doc=column.description)
            for number, (name, column) in enumerate(columns.items(), 1)
        ]
        schema = Schema(*fields)
        if "month" in columns:
            partition = PartitionField(schema.find_field("month").field_id, 1000, IdentityTransform(), "month")
        else:
            partition = PartitionField(schema.find_field("claim_date").field_id, 1000, MonthTransform(), "claim_month")
        properties = {
            _LEDGER: self._ledger,
            "schema.name-mapping.default": schema.name_mapping.model_dump_json(),
            "write.metadata.previous-versions-max": "10",
        }
        self._catalog.create_namespace_if_not_exists(self._identifier[0])
        location = f"{self._root}{self._ledger}/iceberg/{self.name}"
        return self._catalog.create_table(
            self._identifier, schema, location, PartitionSpec(partition), properties=properties
        )
