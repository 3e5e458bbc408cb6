"""The labelling config that turns Label Studio's span editor into a tree editor, for any set of labels."""

import re
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from string import ascii_lowercase, digits
from typing import NamedTuple
from xml.sax.saxutils import quoteattr
from zlib import crc32

from tutee.core.errors import TuteeError

CLASS_NAME = "tutee-tree"
TREE_CONTROL = "tree"
WORD_CONTROL = "words"
WORD_LABEL = "word"
RANKED = "tutee-ranked"  # An attribute of the <Text>, in configs whose style sheet sorts phrases by rank.


class _Style(NamedTuple):
    colour: str
    key: str = ""
    hint: str = ""


PENN_LABELS = {
    "S": _Style("#475569", "s", "clause"),
    "NP": _Style("#2563eb", "n", "noun phrase"),
    "VP": _Style("#15803d", "v", "verb phrase"),
    "PP": _Style("#c2410c", "p", "prepositional phrase"),
    "SBAR": _Style("#7e22ce", "b", "subordinate clause"),
    "ADJP": _Style("#be185d", "j", "adjective phrase"),
    "ADVP": _Style("#0e7490", "a", "adverb phrase"),
    "QP": _Style("#a16207", "q", "quantity"),
    "WHNP": _Style("#4338ca", "w", "wh- noun phrase"),
    "WHADVP": _Style("#0f766e", "e", "wh- adverb phrase"),
    "PRT": _Style("#4d7c0f", "t", "particle"),
    "PRN": _Style("#78716c", "r", "parenthetical"),
    "SINV": _Style("#334155", "i", "inverted clause"),
    "SQ": _Style("#9f1239", "y", "yes-no question, or the body of a wh- question"),
    "SBARQ": _Style("#a21caf", "k", "wh- question"),
    "FRAG": _Style("#92400e", "f", "fragment"),
}

_COLOURS = [style.colour for style in PENN_LABELS.values()]
_KEYS = [key for key in ascii_lowercase + digits if key not in "um"]  # The editor keeps these two for itself.
_VARIABLE = re.compile(r"\$[\w\[\].{}]", re.ASCII)
_HELP = (
    "Add: press a label's key, drag over the words. Rename: click a bar, press a key, then Esc. "
    "Remove: click a bar, Backspace. Remove all: Ctrl+Backspace. A yellow bar with ? is a doubtful guess."
)
_PLACES = "khtu"  # Thousands to units: a style sheet can read a number only digit by digit.
_RANK = re.compile(r"tutee-rank_k(\d)_h(\d)_t(\d)_u(\d)")
_DOUBT_STYLE = '{ content: var(--tag) " ?"; color: #1c1917; background-color: #fde047; }'


def ranked_id(rank: int, doubted_label: str | None) -> str:
    """Make a region's id, which the editor puts in its CSS class. A doubt is shown for as long as its label stays."""
    digits = "".join(f"_{place}{digit}" for place, digit in zip(_PLACES, f"{min(rank, 9999):04}", strict=True))
    return f"tutee-rank{digits}_{rank}{_doubt_mark(doubted_label) if doubted_label else ''}"


def rank_in(region_id: str) -> int | None:
    match = _RANK.match(region_id)
    return int("".join(match.groups())) if match else None


def tree_config(labels: Sequence[str]) -> str:
    """Write the config. A label that is added at the end changes no other label's key or colour."""
    styles = _styles(labels)
    css = Path(__file__).with_name("editor.css").read_text(encoding="utf-8")
    # A rule matches the end of "7:NAME", so the rule for "A:B" has to come after the one for "B".
    for label in sorted(styles, key=len):
        name = _css_string(label)
        css += f'.{CLASS_NAME} [data-label$=":{name}"] {{ --tag: "{name}"; --letters: {len(label)}; }}\n'
    for place in _PLACES:
        css += " ".join(f'.{CLASS_NAME} [class*="_{place}{n}_"] {{ --{place}: {n}; }}' for n in range(10)) + "\n"
    doubted = (f'[class*="{_doubt_mark(label)}"][data-label$=":{_css_string(label)}"]' for label in styles)
    css += f".{CLASS_NAME} .lsf-richtext__line .htx-highlight:is({', '.join(doubted)})::before {_DOUBT_STYLE}\n"
    buttons = "\n".join(f"      {_button(label, style)}" for label, style in styles.items())
    return f"""<View>
  <Style>
{css}  </Style>
  <View className="tutee-keys">
    <Labels name="{TREE_CONTROL}" toName="text" smart="false">
{buttons}
    </Labels>
    <View className="tutee-state"/>
  </View>
  <!-- tutee sends one read-only span for each word, so that the editor never has to split a node. -->
  <View style="display: none">
    <Labels name="{WORD_CONTROL}" toName="text" smart="false">
      <Label value="{WORD_LABEL}" background="#94a3b8" hotkey="ctrl+alt+shift+0"/>
    </Labels>
  </View>
  <Header style="font-size: 13px; line-height: 18px; font-weight: 400; opacity: .75; margin: 0 0 6px"
          value="{_HELP}"/>
  <View className="{CLASS_NAME}">
    <Text name="text" value="$text" granularity="word" showLabels="true" {RANKED}="true"/>
  </View>
</View>
"""


def _styles(labels: Sequence[str]) -> dict[str, _Style]:
    styles: dict[str, _Style] = {}
    free = list(_KEYS)
    for label, colour in zip(dict.fromkeys(labels), cycle(_COLOURS)):
        if not label.strip() or not label.isprintable():
            raise TuteeError(f"The label {label!r} cannot be shown in the editor. Name it with visible characters.")
        if _VARIABLE.search(label):
            raise TuteeError(f"Label Studio would take the $ in the label {label!r} for a task's field. Rename it.")
        style = PENN_LABELS.get(label, _Style(colour))
        reserved = {other.key for other in PENN_LABELS.values()} if styles.keys() & PENN_LABELS.keys() else set()
        preferred = [style.key, *(key for key in [*label.lower(), *free] if key not in reserved), *free]
        key = next((key for key in preferred if key in free), "")
        free = [other for other in free if other != key]
        styles[label] = style._replace(key=key)
    if not styles:
        raise TuteeError("A tree project needs at least one label. Name them with --labels S,NP,VP.")
    return styles


def _doubt_mark(label: str) -> str:
    return f"_doubt{crc32(label.encode()):08x}"


def _button(label: str, style: _Style) -> str:
    attributes = {"value": label, "background": style.colour, "hotkey": style.key, "hint": style.hint}
    return f"<Label {' '.join(f'{name}={quoteattr(value)}' for name, value in attributes.items() if value)}/>"


def _css_string(text: str) -> str:
    """Escape all that CSS, XML or the editor's $variables could read as their own."""
    return "".join(c if c.isascii() and c.isalnum() else f"\\{ord(c):06x}" for c in text)
