"""The notice that tells annotators why a task has no suggestion.

A style rule shows it while the editor is empty. It is no part of a prediction, so it can never be saved as a label.
"""

from pathlib import Path


def with_notice(label_config: str) -> str:
    """A labelling config with the notice at its end."""
    notice = Path(__file__).with_name("notice.xml").read_text(encoding="utf-8")
    body, end, rest = label_config.rpartition("</View>")
    return body + notice + end + rest
