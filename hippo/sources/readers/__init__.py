"""Bytes to columns of text as written, with each record's position and line. A reader knows no field's rule."""
