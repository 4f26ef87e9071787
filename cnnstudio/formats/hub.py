"""One file of weights from the Hugging Face hub, through its library and into its cache."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from pathlib import Path
from typing import Any, TypeVar

from cnnstudio.core.errors import StudioError
from cnnstudio.core.progress import Cancelled, report

FILE = "model.safetensors"

_SECONDS_TO_ANSWER = 8.0
_SECONDS_BETWEEN_REPORTS = 0.05
_CHUNK = 2**18  # bytes; the library's own is as large as a whole small model

T = TypeVar("T")


class Unreachable(StudioError):
    pass


def cached(repository: str) -> Path | None:
    """It asks no network."""
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(repository, FILE)
    return Path(found) if isinstance(found, str) else None


def downloaded(repository: str, what: str, size: int) -> Path:
    """Reports its progress as `what`, and so can be cancelled."""
    import huggingface_hub as hub
    from huggingface_hub.errors import HfHubHTTPError
    from tqdm import tqdm

    hub.constants.DOWNLOAD_CHUNK_SIZE = _CHUNK
    hub.constants.HF_HUB_DISABLE_TELEMETRY = True
    tqdm.monitor_interval = 0  # or it leaves a thread behind
    done, is_over = 0, False

    class Counter(tqdm):  # type: ignore[misc]
        def __init__(self, *_: Any, **__: Any) -> None:
            super().__init__(disable=True)

        def update(self, n: int = 1) -> None:
            nonlocal done
            done += n
            if is_over:
                raise Cancelled

    def ask() -> None:
        url = hub.hf_hub_url(repository, FILE)
        hub.get_hf_file_metadata(url, token=False, timeout=_SECONDS_TO_ANSWER)

    def fetch() -> str:
        counter: Any = Counter
        # Forced, so that a damaged copy is replaced. No token is sent, as the file is public.
        return hub.hf_hub_download(
            repository, FILE, token=False, force_download=True, tqdm_class=counter
        )

    def tell() -> None:
        report(what, min(done, size), size)

    try:
        _awaited(ask, tell)  # the download itself would try again for half a minute
        return Path(_awaited(fetch, tell))
    except HfHubHTTPError as error:
        status = error.response.status_code
        raise Unreachable(f"The Hugging Face hub refused them (HTTP {status}).") from error
    except Exception as error:  # the library passes on those of whichever client it uses
        if isinstance(error, OSError) and error.filename:  # of the cache's disk
            raise
        cause = "The download broke off." if done else "The Hugging Face hub cannot be reached."
        raise Unreachable(f"{cause} Is this computer offline?") from error
    finally:
        is_over = True


def _awaited(job: Callable[[], T], meanwhile: Callable[[], None]) -> T:
    """On a thread that can be left behind, since a stalled connection cannot be interrupted."""
    future = Future[T]()

    def run() -> None:
        try:
            future.set_result(job())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    meanwhile()
    while not wait([future], _SECONDS_BETWEEN_REPORTS).done:
        meanwhile()
    return future.result()
