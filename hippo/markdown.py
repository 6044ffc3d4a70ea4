"""Escape users' text for Markdown, so that it shows on one line and is never taken for markup."""

import re

# An underscore inside a word means nothing to Markdown, and column names read better without a backslash.
_MARKUP = re.compile(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|@", re.IGNORECASE)
_HTML = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})
_LINE_BREAKS_AND_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def escape(value: object) -> str:
    text = _LINE_BREAKS_AND_CONTROLS.sub(" ", str(value))
    return _MARKUP.sub(r"\\\g<0>", text).translate(_HTML)
