"""Reading the file that HIPPO_QA_CONFIG names."""

from pathlib import Path
from typing import Any

import yaml

from hippo.errors import ConfigError, file_errors

_MOST_BYTES = 5_000_000


class _TextLoader(yaml.BaseLoader):
    """Leaves every value as text, for the models to read: YAML itself takes the payer 076 for the number 62."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            keys = [key.value for key, _ in node.value]
            twice = next(key for key in mapping if keys.count(key) > 1)
            raise yaml.MarkedYAMLError(problem=f"the key {twice} occurs twice", problem_mark=node.start_mark)
        return mapping


def read_overrides(path: Path) -> dict[str, Any]:
    path = path.expanduser()
    if not path.is_file():
        raise ConfigError(f"HIPPO_QA_CONFIG names {path}, which isn't a file.")
    try:
        with file_errors(), path.open("rb") as stream:
            if path.stat().st_size > _MOST_BYTES:
                raise ConfigError(f"HIPPO_QA_CONFIG ({path}) is over {_MOST_BYTES:,} bytes. Is it the right file?")
            overrides = yaml.load(stream, _TextLoader) or {}
    except yaml.reader.ReaderError:
        raise ConfigError(f"HIPPO_QA_CONFIG ({path}) isn't UTF-8 text. Save it as UTF-8.") from None
    except yaml.YAMLError as error:
        raise ConfigError(f"HIPPO_QA_CONFIG isn't valid YAML: {' '.join(str(error).split())}") from None
    except RecursionError:
        raise ConfigError(f"HIPPO_QA_CONFIG ({path}) is nested too deeply. Is it the right file?") from None
    if not isinstance(overrides, dict):
        raise ConfigError(f"HIPPO_QA_CONFIG ({path}) must hold a mapping, such as `thresholds: {{drift_rows: 500}}`.")
    return {part: value for part, value in overrides.items() if value != ""}
