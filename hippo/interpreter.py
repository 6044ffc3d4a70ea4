"""Python's own settings for bulk work. They hold for the whole process."""

import gc
import sys

_NEW_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_SWITCH_SECONDS = 0.0003


def tune() -> None:
    # Rows and imports make many objects and few cycles, which Python would look for after every 700.
    gc.set_threshold(_NEW_OBJECTS_BETWEEN_COLLECTIONS)
    # A thread that feeds PostgreSQL needs the interpreter briefly and often, and would wait 5 ms each time.
    sys.setswitchinterval(_SWITCH_SECONDS)
