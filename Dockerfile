# Copied and not mounted, because the server's user may not be able to read the checkout.
FROM postgres:17.6-bookworm AS postgres
COPY deployments/compose/databases.sql /docker-entrypoint-initdb.d/
COPY hippo/db/private /docker-entrypoint-initdb.d/private
RUN chmod -R a+rX /docker-entrypoint-initdb.d

FROM python:3.11.13-slim-bookworm AS dependencies
# The client is for `hippo db psql`.
RUN apt-get update && apt-get install --yes --no-install-recommends postgresql-client && rm -rf /var/lib/apt/lists/*
RUN useradd --create-home --uid 1000 hippo && install --directory --owner hippo --mode 700 /data /data/input
WORKDIR /app
COPY requirements.lock .
RUN python -m venv .venv && .venv/bin/pip install --no-cache-dir --requirement requirements.lock
ENV PATH=/app/.venv/bin:$PATH

# For `make lint` and the test targets. The tests start a PostgreSQL of their own.
FROM dependencies AS tools
RUN apt-get update && apt-get install --yes --no-install-recommends make postgresql && rm -rf /var/lib/apt/lists/*
COPY --chown=hippo . .
RUN pip install --no-cache-dir --no-deps --editable . uv && mkdir .tools && chown hippo /app .tools
USER hippo

FROM dependencies AS runtime
RUN --mount=target=/source pip install --no-cache-dir --no-deps /source
ENV HIPPO_HOME=/data
# Prefect imports from the working directory, so it is one that holds no code and no input.
WORKDIR /home/hippo
USER hippo
ENTRYPOINT ["hippo"]
