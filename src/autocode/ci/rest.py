"""A code host's JSON API."""

import http.client
import urllib.error
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import orjson

_TIMEOUT_SECONDS = 20
_PAGE_SIZE, _MOST_PAGES = 100, 50


class ApiError(Exception):
    """Never changes a verdict for the better: callers go on without what they asked for."""


@dataclass(frozen=True)
class RestApi:
    url: str
    token: str = field(repr=False)

    def call(self, path: str, method: str = "GET", body: object = None) -> Any:
        if not self.token or not self.url.startswith(("https://", "http://")):
            raise ApiError("there is no token" if not self.token else "the API's address is not set")
        headers = {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": "autocode-verify"}
        data = None if body is None else orjson.dumps(body)
        request = urllib.request.Request(f"{self.url.rstrip('/')}/{path}", data, headers, method=method)
        request.add_unredirected_header("Authorization", f"Bearer {self.token}")
        try:
            with urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS) as response:
                return orjson.loads(response.read())
        except urllib.error.HTTPError as error:
            error.close()
            raise ApiError(f"the API answered {error.code} to {method} {path.partition('?')[0]}") from error
        except (OSError, ValueError, http.client.HTTPException) as error:
            # The error's own text may quote the header that holds the token.
            raise ApiError(f"the API gave no usable answer ({type(error).__name__})") from error

    def one(self, path: str) -> dict[str, Any]:
        if isinstance(found := self.call(path), dict):
            return found
        raise ApiError(f"the API gave no object for {path}")

    def each(self, path: str) -> Iterator[dict[str, Any]]:
        for page in range(1, _MOST_PAGES + 1):
            rows = self.call(f"{path}?per_page={_PAGE_SIZE}&page={page}")
            if not isinstance(rows, list):
                raise ApiError(f"the API gave no list for {path}")
            yield from rows
            if len(rows) < _PAGE_SIZE:
                return
        raise ApiError(f"{path} has more than {_PAGE_SIZE * _MOST_PAGES} entries")
