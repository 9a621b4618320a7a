"""The signals that stop a process. Windows has neither in this form, so their tests skip there."""

import os
import signal

import pytest

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and permissions")
STOPS = [pytest.param(getattr(signal, name, None), marks=posix_only, id=name) for name in ("SIGKILL", "SIGINT")]
