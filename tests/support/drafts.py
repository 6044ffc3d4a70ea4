"""Edit a drafted feed file as its user would."""

import re


def candidates(draft, key):
    """Each one's YAML and its result."""
    listed = re.search(rf"{key}: TODO.*\n((?: *#   .*\n)+)", draft)[1]
    return re.findall(r"#   (.*?)   +(.*)", listed)


def choose(draft, key, number=0):
    return draft.replace(f"{key}: TODO", f"{key}: {candidates(draft, key)[number][0]}")
