"""One revision as a self-contained HTML page, for the people who close the books."""

from hippo.report.page import write_report

__all__ = ["write_report"]
