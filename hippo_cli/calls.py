"""A command's call of a flow."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from hippo_cli.output import plain, stderr

if TYPE_CHECKING:
    from hippo.settings import Settings


def call_on_prefect(
    settings: "Settings",
    flow: str,
    parameters: dict[str, Any],
    link_label: str,
    on_step: Callable[[str], None] = lambda step: None,
) -> Any:
    """Call the flow `module:name`, on the server in PREFECT_API_URL or else on the local one."""
    from deployments.prefect_server import connect
    from hippo.notify import Notifier, run_title

    try:
        connect(settings, meanwhile=lambda: resolve_name(flow))  # sets the environment that Prefect reads on import
        from flows.caller import Caller
        from flows.in_process import call_flow

        caller = Caller(settings, on_start=lambda link: stderr.print(plain(f"{link_label}: {link}")), on_step=on_step)
        return call_flow(resolve_name(flow), caller, **parameters)
    except Exception as error:
        # The flow sends its own failure notifications, but can't if the server is down.
        Notifier(settings, run_title(flow)).send_failure(error)
        raise
