"""Read a feed file. A mistake gives its line, its key and the near match."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from hippo.errors import ConfigError
from hippo.feeds.definition import FeedFile, with_preset
from hippo.sources.feed import Feed
from hippo.sources.feed_values import Code

MOST_BYTES = 2**16
UNDECIDED = "TODO"  # what a draft has where the sample file couldn't tell
_MOST_VALUES = 5_000
_DEEPEST = 8
_MOST_SHOWN = 10
_EXPECTED = {
    "dict_type": "keys and values",
    "model_type": "keys and values",
    "list_type": "a list, such as [A, B]",
    "string_type": "one value",
    "int_parsing": "a whole number",
    "int_type": "a whole number",
    "bool_parsing": "true or false",
}

Keys = tuple[str | int, ...]
Mistake = tuple[Keys, str]


def parse_feed(content: bytes, name: str) -> FeedFile:
    if len(content) > MOST_BYTES:
        raise ConfigError(f"{name} is over {MOST_BYTES // 1024} KiB, too large for a feed file. See `hippo feed init`.")
    document = _Document(content, name)
    if not isinstance(document.data, dict):
        raise ConfigError(f"{name} is not a feed file: it has no keys. Draft one with `hippo feed init FILE`.")
    if document.mistakes:
        raise document.error(document.mistakes)
    try:
        feed = FeedFile.model_validate(with_preset(document.data))
    except ValidationError as error:
        raise document.error(list(_explained(error.errors()))) from None
    if mistakes := list(_invalid_defaults(feed)):
        raise document.error(mistakes)
    return feed


class _Document:
    """YAML with every value as text, since YAML would make an octal number of an NPI and a boolean of the status N."""

    def __init__(self, content: bytes, name: str) -> None:
        self.name, self.lines, self.mistakes = name, dict[Keys, int](), list[Mistake]()
        try:
            root = yaml.compose(content, yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:
            mark = error.context_mark if error.context and "flow" in error.context else error.problem_mark
            where = f"{name}, line {mark.line + 1}" if mark else name
            hint = "Indent with spaces, close each bracket, and put quotes around a value that has % or |."
            raise ConfigError(f"{where}: this is not YAML: {error.problem}. {hint}") from None
        except (yaml.YAMLError, RecursionError):
            raise ConfigError(f"{name} is not YAML in UTF-8. Draft a feed file with `hippo feed init FILE`.") from None
        self.data = root and self._value(root, (), root.start_mark.line)

    def error(self, mistakes: list[Mistake]) -> ConfigError:
        messages = []
        for keys, problem in mistakes:
            line = next(self.lines[keys[:end]] for end in range(len(keys), -1, -1) if keys[:end] in self.lines)
            path = ".".join(key[:80] for key in keys if isinstance(key, str))
            messages.append((line, f"{self.name}, line {line}: {path}{': ' if path else ''}{problem}"))
        return ConfigError("\n".join(text for _, text in sorted(set(messages))[:_MOST_SHOWN]))

    def _value(self, node: yaml.Node, keys: Keys, line: int) -> Any:
        self.lines[keys] = line + 1
        if len(self.lines) > _MOST_VALUES or len(keys) > _DEEPEST:
            raise ConfigError(f"{self.name} has over {_MOST_VALUES:,} values or {_DEEPEST} levels. Shorten it.")
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, (*keys, n), item.start_mark.line) for n, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            data = {}
            for key_node, item in node.value:
                key = key_node.value if isinstance(key_node.value, str) else "?"
                if key in data:
                    self.lines[*keys, key] = key_node.start_mark.line + 1
                    self.mistakes.append(((*keys, key), "it is given twice. Keep one."))
                    continue
                data[key] = self._value(item, (*keys, key), key_node.start_mark.line)
            return data
        if node.value == UNDECIDED:
            self.mistakes.append((keys, f"replace {UNDECIDED}, as its comment says."))
        is_word = node.value and keys[:1] == ("empty_values",)  # such as NULL
        return None if node.tag.endswith(":null") and not is_word else node.value


def _explained(errors: list[ErrorDetails]) -> Iterator[Mistake]:
    meant = set[Keys]()
    for error in sorted(errors, key=lambda error: error["type"] == "missing"):
        kind, given = error["type"], error["input"]
        keys = tuple(key for key in error["loc"] if not _is_branch(key))
        if keys in (("status",), ("replace_files",)) and kind == (
            "literal_error" if isinstance(given, dict) else "model_type"
        ):
            continue  # of its two forms, the one that wasn't meant
        if kind == "extra_forbidden":
            known = _keys_at(keys[:-1])
            near = get_close_matches(str(keys[-1]).lower(), known, 1)
            meant.update((*keys[:-1], key) for key in near)
            yield keys, f"no such key. {_where_it_goes(keys, near, known)}"
        elif kind == "missing":
            if keys not in meant:
                yield keys, "it is missing. Add it."
        elif kind == "literal_error":
            choices = error["ctx"]["expected"].replace("'", "")
            more = ", or a column and its values" if keys == ("status",) else ""
            near = get_close_matches(str(given).lower(), choices.replace(" or ", ", ").split(", "), 1, 0.5)
            yield keys, f"give {choices}{more}.{f' Did you mean {near[0]}?' if near else ''}"
        elif kind == "value_error":
            problem = str(error["ctx"]["error"])
            about, _, rest = problem.partition(": ")
            yield (tuple(about.split(".")), f"{rest}.") if rest and not keys else (keys, f"{problem}.")
        elif given is None:
            yield keys, "it is empty. Give its value, or take the key out."
        elif kind == "string_pattern_mismatch":
            yield keys, "use letters, digits and underscores."
        else:
            yield keys, f"give {_EXPECTED[kind]}." if kind in _EXPECTED else f"{error['msg'].lower()}."


def _is_branch(key: str | int) -> bool:
    """Whether this part of an error's location only names the member of a union that pydantic tried."""
    return isinstance(key, str) and (key in ("Status", "ReplaceFiles") or key.endswith("]"))


def _where_it_goes(keys: Keys, near: list[str], known: list[str]) -> str:
    if len(keys) == 1 and (parent := next((key for key in known if keys[0] in _keys_at((key,))), None)):
        return f"Indent it under {parent}." if not near else f"Did you mean {near[0]}, or to indent it under {parent}?"
    return f"Did you mean {near[0]}?" if near else f"The keys here are {', '.join(known)}."


def _keys_at(keys: Keys) -> list[str]:
    model: type[BaseModel] | None = FeedFile
    for key in keys:
        if model and key in model.model_fields:
            model = _model_in(model.model_fields[key].annotation)
    return list(model.model_fields) if model else []


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)


def _invalid_defaults(feed: Feed) -> Iterator[Mistake]:
    """A wrong default or constant would make every row that needs it invalid."""
    for name, value in feed.fields:
        for key in ("default", "constant"):
            if (text := getattr(value, key)) is not None:
                from hippo.sources.validation.mapped import problem_of  # Arrow is slow to import

                if reason := problem_of(feed, name, text):
                    zeros = " Write it with all its digits." if isinstance(value, Code) else ""
                    yield ("fields", name, key), f"it is not a valid {name} ({reason}).{zeros}"
