"""An AWS session whose credentials renew themselves, however long a step takes."""

from typing import Any

import boto3
from botocore import credentials
from botocore.loaders import create_loader
from botocore.session import get_session

_API_DESCRIPTIONS = create_loader()  # shared, as parsing them is nine tenths of the cost of a new client
_ASSUMED_ROLES: dict[str, Any] = {}  # so that each new client doesn't ask STS again


class _AssumedRole(credentials.CredentialProvider):
    def __init__(self, source: boto3.Session, role: dict[str, Any]) -> None:
        self._source, self._role = source, role

    def load(self) -> credentials.DeferredRefreshableCredentials | None:
        if not (keys := self._source.get_credentials()):
            return None
        extra = {name: value for name, value in self._role.items() if name != "RoleArn"}
        fetcher = credentials.AssumeRoleCredentialFetcher(
            self._source.client, keys, self._role["RoleArn"], extra, cache=_ASSUMED_ROLES
        )
        return credentials.DeferredRefreshableCredentials(fetcher.fetch_credentials, "assume-role")


def aws_session(arguments: dict[str, Any], role: dict[str, Any] | None = None) -> boto3.Session:
    """`arguments` are those of boto3's Session, and `role` those of STS's AssumeRole."""
    core = get_session()
    core.register_component("data_loader", _API_DESCRIPTIONS)
    if role:
        source = aws_session(arguments)
        core.register_component("credential_provider", credentials.CredentialResolver([_AssumedRole(source, role)]))
        arguments = {"region_name": source.region_name}
    return boto3.Session(botocore_session=core, **arguments)
