import sys

import pytest

from deploy import licences


@pytest.mark.skipif(sys.platform != "linux", reason="the page lists the packages that Linux needs")
def test_the_page_lists_what_is_installed():
    listed = licences.PAGE.read_text(encoding="utf-8").partition(licences.MARK)[2]
    assert listed == licences.generated(), "Run `python deploy/licences.py`."
