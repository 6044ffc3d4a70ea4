"""The sample, in the folders that a trigger reads when it names no source."""

import filecmp
import tempfile
from pathlib import Path

from hippo.errors import ConfigError
from hippo.request import KINDS
from hippo.sample import write_sample
from hippo.settings import Settings
from hippo.sources.archive import extract_archive


def extract_sample(settings: Settings, archive: Path | None) -> Path:
    """Never overwrites a file, and never adds to a folder that holds other data."""
    root = settings.private_folder("input")
    with tempfile.TemporaryDirectory(dir=root, prefix=".sample-") as scratch:
        made = Path(scratch, "made")
        if archive:
            _gather(archive, Path(scratch, "unpacked"), made)
        else:
            write_sample(made)
        missing = [kind for kind in KINDS if not _holds(root / kind, made / kind)]
        for kind in missing:
            if any((root / kind).glob("*")):
                raise ConfigError(f"{root / kind} holds other files than this sample. Move them away, or `make reset`.")
        for kind in missing:
            (made / kind).replace(root / kind)
    return root


def _gather(archive: Path, unpacked: Path, made: Path) -> None:
    """An archive may hold a kind in several folders, or in none."""
    for kind, folders in extract_archive(archive, unpacked).items():
        (made / kind).mkdir(parents=True)
        for number, folder in enumerate(folders, start=1):
            folder.replace(made / kind / str(number) if len(folders) > 1 else made / kind)


def _holds(folder: Path, sample: Path) -> bool:
    names = [str(path.relative_to(sample)) for path in sample.rglob("*") if path.is_file()]
    same, _, _ = filecmp.cmpfiles(sample, folder, names, shallow=False)
    return folder.is_dir() and len(same) == len(names)
