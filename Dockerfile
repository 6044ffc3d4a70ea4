FROM python:3.11.13-slim-bookworm AS dependencies
# The client is for `hippo db psql`.
RUN apt-get update && apt-get install --yes --no-install-recommends postgresql-client && rm -rf /var/lib/apt/lists/*
RUN useradd --create-home --uid 1000 hippo && install --directory --owner hippo --mode 700 /data /data/input
WORKDIR /app
COPY requirements.lock .
RUN python -m venv .venv && .venv/bin/pip install --no-cache-dir --requirement requirements.lock
ENV PATH=/app/.venv/bin:$PATH

# For `make test` and `make lint`. The tests start a PostgreSQL of their own.
FROM dependencies AS tools
RUN apt-get update && apt-get install --yes --no-install-recommends make postgresql && rm -rf /var/lib/apt/lists/*
COPY --chown=hippo . .
RUN pip install --no-cache-dir --no-deps --editable . && chown hippo /app
USER hippo

FROM dependencies AS runtime
RUN --mount=target=/source pip install --no-cache-dir --no-deps /source
ENV HIPPO_HOME=/data
# Prefect imports from the working directory, so it is one that holds no code and no input.
WORKDIR /home/hippo
USER hippo
ENTRYPOINT ["hippo"]
