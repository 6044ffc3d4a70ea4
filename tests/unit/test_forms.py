import pytest

from flows.forms import in_form_terms
from hippo.request import OPTIONS


@pytest.mark.parametrize(
    ("message", "reworded"),
    [
        (
            "Correct the files, or pass --accept-anomalies to publish.",
            'Correct the files, or set "accept_anomalies" to publish.',
        ),
        (
            "Pass --pharmacy-files latest or --pharmacy-files union.",
            'Set "pharmacy_files" latest or "pharmacy_files" union.',
        ),
        ("Run a file first (--pharmacy-dir).", 'Run a file first ("pharmacy_dirs").'),
        ("Run with --no-export.", 'Run with "export" off.'),
        ("Or pass --parquet-dir.", 'Or set "parquet_dir".'),
        ("See `hippo export --parquet`.", "See `hippo export --parquet`."),
        ("/in/a--sample and /in/--sample are gone.", "/in/a--sample and /in/--sample are gone."),
    ],
)
def test_flags_become_fields(message, reworded):
    assert in_form_terms(message) == reworded


def test_every_flag_of_a_run_has_its_field():
    assert [option.flag for option in OPTIONS if option.name not in in_form_terms(option.flag)] == []
