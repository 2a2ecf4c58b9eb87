"""What the studio and the server share: listening on a port, and keeping other sites out."""

import os
from ipaddress import ip_address

from aiohttp import web

from dagjudge.errors import DagjudgeError


async def listen(runner: web.BaseRunner, host: str, port: int) -> str:
    """Start to accept connections, and give the URL. Port 0 is any free port."""
    try:
        await web.TCPSite(runner, host, port).start()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise DagjudgeError(f"Cannot listen on port {port} of {host}: {cause}.") from None
    return f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}"


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def is_cross_origin(request: web.BaseRequest) -> bool:
    """Whether a browser sent the request for a page from elsewhere."""
    return request.headers.get("Origin") not in (None, f"http://{request.headers.get('Host')}")
