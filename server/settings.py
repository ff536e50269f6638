"""Server settings."""

import ipaddress
from dataclasses import dataclass, field
from pathlib import Path

from webcore.errors import InputError

DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8473
MIN_TOKEN_LENGTH = 16


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


@dataclass(frozen=True)
class Settings:
    data_directory: Path
    host: str = DEFAULT_HOST
    port: int = DEFAULT_PORT
    token: str | None = field(default=None, repr=False)
    host_names: tuple[str, ...] = ()
    """Additional accepted values of the Host header."""
    worker_count: int = 1
    """CPU threads for one request or job."""

    def __post_init__(self) -> None:
        if not 0 <= self.port < 2**16:
            raise InputError(f"{self.port} is not a port. Use a number up to 65535.", "port")
        if not 1 <= self.worker_count <= 1024:
            raise InputError("--threads must be between 1 and 1024.", "threads")
        if self.token is None and (self.is_remote_accessible or self.host_names):
            raise InputError(
                "A server that other machines can reach needs a token. "
                f"Set WEBCORE_TOKEN to a secret of at least {MIN_TOKEN_LENGTH} characters.",
                "token",
            )
        if self.token is not None and not (
            len(self.token) >= MIN_TOKEN_LENGTH and all("!" <= character <= "~" for character in self.token)
        ):
            raise InputError(
                f"A token needs at least {MIN_TOKEN_LENGTH} printable ASCII characters, with no spaces.",
                "token",
            )

    @property
    def is_remote_accessible(self) -> bool:
        return not is_loopback(self.host)
