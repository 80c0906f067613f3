"""Keeps a TLS connection that breaks from taking the thread's others with it.

Python leaves a broken pipe in OpenSSL's queue of errors, where the next read on any connection
finds it (CPython's issue 148594). Dask's workers preload this module.
"""

import ssl
from contextlib import suppress

_SPARE = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


class _ClearingSocket(ssl.SSLSocket):
    def close(self) -> None:
        with suppress(ssl.SSLError):
            _SPARE.set_ciphers("none")  # the refusal empties the queue
        super().close()


def dask_setup(_: object = None) -> None:
    ssl.SSLContext.sslsocket_class = _ClearingSocket
