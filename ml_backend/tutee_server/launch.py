"""Starting tutee's processes, and a Label Studio beside them."""

import logging
import os
import signal
import socket
import sys
import time
from functools import partial
from pathlib import Path
from urllib.parse import unquote, urlsplit

from filelock import FileLock, Timeout

from tutee.core.errors import TuteeError
from tutee.core.home import make_private_folder
from tutee.core.logs import set_up_logs
from tutee.core.settings import Settings, local_login_file
from tutee.label_studio import local
from tutee.projects.jobs.dispatch import BACKGROUND, ON_DEMAND, ROUNDS, queue_depths
from tutee.projects.runtime import Runtime
from tutee.store.database import StoreError
from tutee_server.supervisor import Supervisor, end_with_supervisor

log = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"
LABEL_STUDIO_PORT = 8080


def start_label_studio(supervisor: Supervisor, port: int | None, besides: int) -> local.Login:
    """Start a Label Studio. From here on, this process and its children use it, whatever the environment named."""
    home = Settings.load().home
    set_up_logs([])
    _claim_home(supervisor, home)
    if port:
        bind(LOOPBACK, port).close()  # Label Studio would quietly move on to the next one.
    python = local.install()
    login = local.local_login(home, port or free_port(LABEL_STUDIO_PORT, besides))
    if os.environ.get("LABEL_STUDIO_URL", login.url).rstrip("/") != login.url:
        log.warning("LABEL_STUDIO_URL names another Label Studio. Unset it for other commands to reach this one.")
    for name in ("LABEL_STUDIO_URL", "LABEL_STUDIO_API_KEY", "LABEL_STUDIO_PUBLIC_URL"):
        os.environ.pop(name, None)
        os.environ.pop(f"{name}_FILE", None)
    log.info("Starting Label Studio. The first start takes about a minute.")
    log_file = local_login_file(home).with_name("server.log")
    supervisor.start("Label Studio", local.command(python, login), local.environment(home, login), log_file)
    return login


def start_tutee(supervisor: Supervisor, host: str, port: int) -> Runtime:
    """Start the server, the workers and the scheduler, and wait until they are ready."""
    bind(host, port).close()
    runtime = _open_when_ready()
    supervisor.start_tutee("serve", "--host", host, "--port", str(port))
    for queue in (ROUNDS, BACKGROUND):
        supervisor.start_tutee("worker", "--queue", queue)
    for queue in ON_DEMAND:
        supervisor.start_tutee_when(partial(_has_job, runtime, queue), "worker", "--queue", queue)
    supervisor.start_tutee("scheduler")
    supervisor.wait_for(f"{own_url(host, port)}/ready")
    return runtime


def free_port(first: int, besides: int | None = None) -> int:
    """The first port from `first` on that nothing listens on."""
    for port in range(first, first + 100):
        try:
            if port != besides:
                bind(LOOPBACK, port).close()
                return port
        except TuteeError:
            continue
    raise TuteeError(f"No port from {first} on is free. Name one.")


def _has_job(runtime: Runtime, queue: str) -> bool:
    try:
        return queue_depths(runtime.store)[queue] > 0
    except StoreError:
        return False


def _claim_home(supervisor: Supervisor, home: Path) -> None:
    make_private_folder(home)
    try:
        supervisor.held.enter_context(FileLock(home / "label-studio.lock", timeout=0))
    except Timeout:
        raise TuteeError(
            f"tutee already runs the Label Studio in {home}. Stop that, or set another TUTEE_HOME."
        ) from None


def start_process() -> Runtime:
    """Set up the signals and the logs of a server, a worker or a scheduler, and wait for its store."""
    end_with_supervisor()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # A container's first process would otherwise ignore it.
    return _open_when_ready()


def _open_when_ready() -> Runtime:
    settings = Settings.load()
    runtime = Runtime(settings)
    passwords = [urlsplit(url).password for url in (settings.database_url, settings.broker_url)]
    hidden = [settings.label_studio_key, *passwords, *(unquote(password) for password in passwords if password)]
    set_up_logs(hidden)
    while True:  # Processes may be started before their database is.
        try:
            runtime.store  # noqa: B018
            set_up_logs([*hidden, runtime.secret, runtime.token])
            return runtime
        except StoreError as error:
            log.warning("%s Trying again.", error)
            time.sleep(2)


def bind(host: str, port: int) -> socket.socket:
    """A socket that listens on a port. Raises if another program has the port."""
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise TuteeError(
            f"Cannot listen on {host}, port {port}: {os.strerror(error.errno or 0)}. Free it, or choose another."
        ) from None


def own_url(host: str, port: int) -> str:
    """The address at which this machine reaches a server that listens on `host`."""
    host = {"0.0.0.0": LOOPBACK, "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
