"""Settings that only an orchestrated run needs."""

from pydantic import Field

from hippo.settings import EnvironmentSettings

RETRIES = 2
BACKOFF_FACTOR = 2.0
LONGEST_DELAY_SECONDS = 300


class FlowSettings(EnvironmentSettings):
    retry_delay_seconds: float = Field(default=30, gt=0)
    database_block: str | None = None
    aws_block: str | None = None
    dask_scheduler: str | None = None

    @property
    def retry_delays(self) -> list[float]:
        return [
            min(self.retry_delay_seconds * BACKOFF_FACTOR**retry, LONGEST_DELAY_SECONDS) for retry in range(RETRIES)
        ]
