"""The notice that tells annotators why a task has no suggestion.

A style rule shows it while the editor is empty. It is no part of a prediction, so it can never be saved as a label.
"""

from pathlib import Path

NOTICE = (
    "When a task has no suggestion, label it from scratch. tutee leaves the first few tasks blank on purpose, and then "
    "a random one now and then, to measure how good its suggestions are. Any other task is blank because the model "
    "found nothing."
)


def with_notice(label_config: str) -> str:
    """A labelling config with the notice at its end."""
    notice = Path(__file__).with_name("notice.xml").read_text(encoding="utf-8")
    body, end, rest = label_config.rpartition("</View>")
    return body + notice.replace("NOTICE", NOTICE) + end + rest
