"""Notifications from a flow run, each of which is also an event."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from prefect.utilities.urls import url_for

from flows.blocks import with_blocks
from flows.events import announce_alert
from hippo.errors import HippoError
from hippo.notify import Notifier
from hippo.settings import Settings


def run_notifier(settings: Settings, title: str, run: Any) -> Notifier:
    return with_prefect(Notifier(settings, title, str(run.id), url_for(run)), run.id)


def with_prefect(notifier: Notifier, flow_run_id: object = None) -> Notifier:
    """The notifier, with the settings of the blocks, and an event for each alert."""
    with suppress(HippoError):  # a missing block is one of the failures to notify of
        notifier = replace(notifier, settings=with_blocks(notifier.settings))
    return replace(notifier, emit=partial(announce_alert, flow_run_id))
