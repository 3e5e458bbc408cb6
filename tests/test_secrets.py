"""The script that gives the Compose stack its secrets."""

import subprocess
import sys

from tests.conftest import ROOT


def test_a_given_token_never_reaches_the_stacks_own_label_studio(tmp_path):
    def key_after(**environment):
        addresses = {"POSTGRES_ADDRESS": "postgres:5432", "REDIS_ADDRESS": "redis:6379"}
        script = [sys.executable, ROOT / "deploy" / "make_secrets.py", tmp_path]
        subprocess.run(script, env=addresses | environment, check=True)
        return (tmp_path / "tutee" / "label_studio_key").read_text()

    personal = "a.personal.token" * 15
    assert key_after(LABEL_STUDIO_API_KEY=personal) == key_after() == personal
    own = key_after(OWN_LABEL_STUDIO="true")
    assert len(own) == 40
    assert f"LABEL_STUDIO_USER_TOKEN={own}\n" in (tmp_path / "label-studio" / "login").read_text()
