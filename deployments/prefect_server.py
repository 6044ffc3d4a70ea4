"""The local Prefect server, started on demand, and the settings that make Prefect safe.

Prefect reads its settings when it is imported, so nothing here imports it before they are in the environment.
"""

import atexit
import gc
import hashlib
import logging
import os
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from importlib.metadata import entry_points, version
from typing import Any

import certifi
import httpx

from deployments.endpoints import LOOPBACK, USER, Endpoint, write_private
from deployments.supervisor import Group
from hippo.errors import file_errors
from hippo.settings import Settings

SERVICE = "prefect"
_MEMO_STORE = "memo_store.toml"  # Prefect writes it once it has registered the block types
_ANY_CLIENT = {
    "DO_NOT_TRACK": "1",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_SERVER_EPHEMERAL_ENABLED": "false",
    # About 14 s for a server to come back, where Prefect would wait a minute on each request.
    "PREFECT_CLIENT_MAX_RETRIES": "3",
}
# Prefect's new UI contacts an analytics host whatever the settings say, so the browser is told not to let it.
_NO_OTHER_HOST = ("Content-Security-Policy", "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:")
# A link to a run that is opened before the login would end on "Page not found".
_LOGIN_FIRST = (
    '<script>if (!localStorage.getItem("prefect-password") && location.pathname != "/login") '
    'location.replace("/login?redirect=" + encodeURIComponent(location.pathname + location.search))</script>'
)


def connect(settings: Settings, meanwhile: Callable[[], object] = lambda: None) -> None:
    """Point this process at the server in PREFECT_API_URL, else at the local one, which is started if need be.

    `meanwhile` runs while the server starts, and may import Prefect.
    """
    endpoint = Endpoint(settings, "prefect")
    is_local = os.environ.get("PREFECT_API_URL", "") in ("", f"{endpoint.url}/api")
    with file_errors(), _starting(settings) if is_local and endpoint.host == LOOPBACK else nullcontext():
        if is_local:
            # These would belong to the user's own Prefect.
            for name in ("PREFECT_API_KEY", "PREFECT_PROFILE", "PREFECT_PROFILES_PATH"):
                os.environ.pop(name, None)
            use_local_server(settings)
        apply_safe_defaults(settings)
        _tune_for_a_command()
        meanwhile()


def use_local_server(settings: Settings) -> None:
    # Prefect makes a client for each subflow, and each would spend 25 ms on certificates that plain HTTP never uses.
    # It refuses an empty file, so it gets the first certificate alone.
    if not (certificate := settings.private_folder("prefect") / "unused-certificate.pem").exists():
        write_private(certificate, "".join(certifi.contents().partition("-----END CERTIFICATE-----\n")[:2]))
    os.environ.update(client_environment(settings), PREFECT_API_SSL_CERT_FILE=str(certificate))


def _tune_for_a_command() -> None:
    # The command prints progress and errors itself. The logs are in the UI.
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    os.environ.setdefault("PREFECT_INTERNAL_LOGGING_LEVEL", "CRITICAL")
    logging.raiseExceptions = False  # or each log line that a dead server can't take is reported too
    # Prefect's import makes a great many objects that live until the exit. Searching them for garbage is wasted time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def apply_safe_defaults(settings: Settings) -> None:
    """For a process that calls flows on any server."""
    for name, value in _safe_defaults(settings).items():
        os.environ.setdefault(name, value)


def client_environment(settings: Settings) -> dict[str, str]:
    endpoint, home = Endpoint(settings, "prefect"), settings.private_folder("prefect")
    # A proxy must never see the password.
    unproxied = filter(None, [*os.environ.get("no_proxy", os.environ.get("NO_PROXY", "")).split(","), endpoint.host])
    return {
        **_safe_defaults(settings),
        "PREFECT_HOME": str(home),
        # These two don't follow PREFECT_HOME.
        "PREFECT_LOGGING_CONFIG_PATH": str(home / "logging.yml"),
        "PREFECT_SERVER_MEMO_STORE_PATH": str(home / _MEMO_STORE),
        "PREFECT_API_URL": f"{endpoint.url}/api",
        "PREFECT_UI_URL": endpoint.link,
        "PREFECT_API_AUTH_STRING": f"{USER}:{endpoint.password}",
        # Requests that this server has no use for.
        "PREFECT_CLIENT_CSRF_SUPPORT_ENABLED": "false",
        "PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED": "false",
        "no_proxy": ",".join(dict.fromkeys(unproxied)),
    }


def ensure_running(settings: Settings) -> None:
    """Also moves the server to the configured port."""
    with _starting(settings, move_to_configured_port=True):
        pass


@contextmanager
def _starting(settings: Settings, move_to_configured_port: bool = False) -> Iterator[None]:
    """The server has its port when the block starts, and is healthy when it ends."""
    if not move_to_configured_port and group(settings).is_running() and is_healthy(settings):
        yield
        return
    endpoint, server = Endpoint(settings, "prefect"), group(settings)
    with server.locked():
        endpoint.database_url("asyncpg")  # starts the cluster here, where its errors reach the user
        misplaced = move_to_configured_port and endpoint.configured_port not in (None, endpoint.port)
        if misplaced or not server.is_running():
            server.stop()
            endpoint.claim_port()
            print(f"Starting the Prefect server at {endpoint.link}. `hippo down` stops it.", file=sys.stderr)
            server.start([SERVICE], service_environment(settings))
        yield
        server.wait_for(SERVICE, lambda: is_healthy(settings))


def group(settings: Settings) -> Group:
    return Group(settings, "server")


def service_environment(settings: Settings) -> dict[str, str]:
    """This process's environment, without what belongs to the user's own Prefect."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    return inherited | {"HIPPO_HOME": str(settings.home)}


def api(settings: Settings) -> httpx.Client:
    endpoint = Endpoint(settings, "prefect")
    return endpoint.client("/api", auth=(USER, endpoint.password), timeout=5)


def read(settings: Settings, path: str) -> Any:
    """The server's answer, or None if it gives none."""
    with suppress(httpx.HTTPError), api(settings) as client:
        return client.get(path).raise_for_status().json()
    return None


def is_healthy(settings: Settings) -> bool:
    # This needs the login and the database, so another server on the same port doesn't pass for ours.
    return read(settings, "/block_capabilities/") is not None


def serve(settings: Settings) -> None:
    endpoint, ui = Endpoint(settings, "prefect"), settings.home / "prefect" / "ui"
    # Listening from the first moment, so that during a restart the requests of a running flow wait and don't fail.
    listener = socket.create_server((endpoint.host, endpoint.port))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply waits 40 ms
    database_url = endpoint.database_url("asyncpg")
    register_blocks = str(_must_register_blocks(settings, database_url))
    os.environ.update(
        client_environment(settings),
        PREFECT_SERVER_DATABASE_CONNECTION_URL=database_url,
        PREFECT_SERVER_DATABASE_TIMEOUT="60",
        PREFECT_SERVER_DATABASE_CONNECTION_TIMEOUT="60",
        PREFECT_SERVER_API_AUTH_STRING=f"{USER}:{endpoint.password}",
        PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS=endpoint.link,
        PREFECT_SERVER_REGISTER_BLOCKS_ON_START=register_blocks,
        PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION=register_blocks,
        PREFECT_SERVER_UI_API_URL="/api",
        PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT="false",
        PREFECT_SERVER_UI_STATIC_DIRECTORY=str(ui),
    )
    gc.disable()  # the imports make only objects that stay
    import uvicorn
    from prefect.server.api.server import create_app

    app = create_app(final=True)  # also copies the UI's files into the home
    for page in (ui / "index.html", ui / "v1" / "index.html"):  # before and since Prefect has a second UI
        if page.exists() and _LOGIN_FIRST not in (html := page.read_text("utf-8")):
            page.write_text(html.replace("</title>", f"</title>{_LOGIN_FIRST}", 1), "utf-8")
    config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=3, headers=[_NO_OTHER_HOST])
    gc.freeze()
    gc.enable()
    uvicorn.Server(config).run(sockets=[listener])


def _must_register_blocks(settings: Settings, database_url: str) -> bool:
    """Prefect would import every integration at each start to find that out."""
    home = settings.private_folder("prefect")
    integrations = sorted((it.name, it.dist and it.dist.version) for it in entry_points(group="prefect.collections"))
    wanted = hashlib.sha256(repr([version("prefect"), integrations, database_url]).encode()).hexdigest()
    if not ((record := home / "registered-blocks").exists() and record.read_text() == wanted):
        (home / _MEMO_STORE).unlink(missing_ok=True)
        write_private(record, wanted)
    return not (home / _MEMO_STORE).exists()


def _safe_defaults(settings: Settings) -> dict[str, str]:
    # A failed flow pickles its exception into this folder, so it must be private.
    return _ANY_CLIENT | {"PREFECT_RESULTS_LOCAL_STORAGE_PATH": str(settings.private_folder("prefect") / "results")}
