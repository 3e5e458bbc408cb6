"""The labelling config that turns Label Studio's span editor into a tree editor, for any set of labels."""

import re
from collections.abc import Iterable, Sequence
from itertools import cycle, starmap
from pathlib import Path
from string import ascii_lowercase, digits
from typing import NamedTuple
from xml.sax.saxutils import quoteattr
from zlib import crc32

from tutee.core.errors import TuteeError
from tutee.core.schema import Schema
from tutee.kinds.trees.tagset import completed, shown_as, split_variant

CLASS_NAME = "tutee-tree"
TREE_CONTROL = "tree"
TAG_CONTROL = "tags"
WORD_CONTROL = "words"
CHANGES_CONTROL, LIST_CONTROL = "tutee_changes", "tutee_alternatives"
ALTERNATIVES = ascii_lowercase[:16]  # Each has a letter.
SPARE_CONTROL, SPARE_LABEL = "tutee_spare", "spare"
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
    "Remove: click a bar, or Ctrl+click several, then Backspace. Remove all: Ctrl+Backspace. "
    "A yellow bar with ? is a doubtful guess."
)
_TAG_COLOUR = "#64748b"
_NO_KEY = "∅"  # The editor gives a free key to any button that has none, even a hidden one.
_UNSEEN = "\u2060"  # Ends the name of a tag, so that the style sheet can tell it from a phrase label.
_PLACES = "khtu"  # Thousands to units: a style sheet can read a number only digit by digit.
_RANK = re.compile(r"tutee-rank_k(\d)_h(\d)_t(\d)_u(\d)")
_DOUBT_STYLE = '{ content: var(--tag) " ?"; color: #1c1917; background-color: #fde047; }'


def ranked_id(rank: int, doubted_label: str | None) -> str:
    """Make a region's id, which the editor puts in its CSS class. A doubt is shown for as long as its label stays."""
    digits = "".join(f"_{place}{digit}" for place, digit in zip(_PLACES, f"{min(rank, 9999):04}", strict=True))
    return f"tutee-rank{digits}_{rank}{_doubt_mark(doubted_label) if doubted_label else ''}"


def tag_id(position: int, doubted_name: str | None) -> str:
    return f"tutee-tag{position}{_doubt_mark(doubted_name) if doubted_name else ''}"


def wide_mark(characters: int, in_sentence: int) -> str:
    """End the id of a phrase that may be too wide for what is left of its row."""
    return "_wide" if characters > 80 and in_sentence > 110 else ""


def alternative_marks(is_touched: Iterable[bool]) -> str:
    """End an id so that its region is marked while the mouse is on any alternative that touches it."""
    return "".join(f"_alt{letter}" for letter, touches in zip(ALTERNATIVES, is_touched, strict=False) if touches)


def rank_in(region_id: str) -> int | None:
    """The place of a suggested region among those over the same words. A tag's is the lowest."""
    if region_id.startswith("tutee-tag"):
        return -1
    match = _RANK.match(region_id)
    return int("".join(match.groups())) if match else None


def tree_config(labels: Sequence[str], schema: Schema) -> str:
    """Write the config. A label that is added at the end changes no other label's key or colour."""
    styles = _styles(labels)
    schema = completed(schema, styles, has_penn_labels=2 * len(styles.keys() & PENN_LABELS.keys()) > len(styles))
    variants = {stored: _literal(shown_as(stored)) for stored in schema.variants}
    tags = {tag: _literal(tag) + _UNSEEN for tag in schema.tags}
    phrase_buttons = [_button(label, style) for label, style in styles.items()]
    for label, style in styles.items():
        if own := {stored: name for stored, name in variants.items() if split_variant(stored)[0] == label}:
            when = f'visibleWhen="region-selected" whenLabelValue={quoteattr(",".join([label, *own]))}'
            buttons = [f"  {_button(name, _Style(style.colour, _NO_KEY), stored)}" for stored, name in own.items()]
            phrase_buttons += [f'<View className="tutee-functions" {when}>', *buttons, "</View>"]
    tag_buttons = [_button(name, _Style(_TAG_COLOUR, _NO_KEY), tag) for tag, name in tags.items()]
    return f"""<View>
  <Style>
{_style_sheet([*styles, *variants.values(), *tags.values()])}  </Style>
  <View className="tutee-keys">
{_control(TREE_CONTROL, phrase_buttons)}
    <View className="tutee-tags">
{_control(TAG_CONTROL, tag_buttons) if tags else ""}
    </View>
    <View className="tutee-state"/>
  </View>
  <!-- tutee sends one read-only span for each word, so that the editor never has to split a node. -->
  <View style="display: none">
    <Labels name="{WORD_CONTROL}" toName="text" smart="false">
      <Label value="{WORD_LABEL}" background="#94a3b8" hotkey="ctrl+alt+shift+0"/>
    </Labels>
  </View>
  <View className="{CLASS_NAME}">
    <Text name="text" value="$text" granularity="word" showLabels="true" {RANKED}="true"/>
  </View>
  <View className="tutee-alternatives">
    <View className="tutee-changes">
      <TextArea name="{CHANGES_CONTROL}" toName="text" maxSubmissions="0" editable="true" transcription="true"
                smartOnly="true">
        {"".join(f'<Shortcut alias="Use" value="{letter}"/>' for letter in ALTERNATIVES)}
      </TextArea>
    </View>
    <!-- This is shown but never saved: nothing meets its visibleWhen, which a TextArea heeds only on saving. -->
    <TextArea name="{LIST_CONTROL}" toName="text" maxSubmissions="0" smart="false"
              visibleWhen="choice-selected" whenTagName="{LIST_CONTROL}"/>
  </View>
  <!-- Unseen regions that alternatives turn into phrases, and phrases into. They are never saved. -->
  <View visibleWhen="choice-selected" style="display: none">
{_control(SPARE_CONTROL, [_button(SPARE_LABEL + _UNSEEN * 2, _Style(_TAG_COLOUR, _NO_KEY), SPARE_LABEL)])}
  </View>
  <Header style="font-size: 13px; line-height: 18px; font-weight: 400; opacity: .75; margin: 6px 0"
          value="{_HELP}"/>
</View>
"""


def _style_sheet(names: Sequence[str]) -> str:
    css = Path(__file__).with_name("editor.css").read_text(encoding="utf-8")
    # A rule matches the end of "7:NAME", so the rule for "A:B" has to come after the one for "B".
    for name in sorted(names, key=len):
        text = _css_string(name)
        css += f'.{CLASS_NAME} [data-label$=":{text}"] {{ --tag: "{text}"; --letters: {len(name)}; }}\n'
    for place in _PLACES:
        css += " ".join(f'.{CLASS_NAME} [class*="_{place}{n}_"] {{ --{place}: {n}; }}' for n in range(10)) + "\n"
    css += "".join(starmap(_alternative_rules, enumerate(ALTERNATIVES, 1)))
    doubted = ", ".join(f'[class*="{_doubt_mark(name)}"][data-label$=":{_css_string(name)}"]' for name in names)
    return f"{css}.{CLASS_NAME} .lsf-richtext__line .htx-highlight:is({doubted})::before {_DOUBT_STYLE}\n"


def _alternative_rules(number: int, letter: str) -> str:
    """Show an alternative's button if its row has text, and mark what it changes while the mouse is on it."""
    button = f".tutee-changes [data-shortcut]:nth-child({number})"
    row = f'[data-testid="textarea-region"]:nth-child({number})'
    return f"""\
.tutee-alternatives:has({row} [data-testid="htx-textbox-content"] :not(:empty)) {button} {{ visibility: visible; }}
.lsf-main-view:has({button}:hover) [class*="_alt{letter}"] {{ --touched: #dc2626; }}
"""


def _control(name: str, buttons: Sequence[str]) -> str:
    return "\n      ".join([f'    <Labels name="{name}" toName="text" smart="false">', *buttons]) + "\n    </Labels>"


def _literal(name: str) -> str:
    """Keep Label Studio from reading a $ in a name as the start of a task's field."""
    return _VARIABLE.sub(lambda match: f"${_UNSEEN}{match[0][1:]}", name)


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


def _button(label: str, style: _Style, stored: str = "") -> str:
    attributes = {"value": label, "alias": stored, "background": style.colour, "hotkey": style.key, "hint": style.hint}
    return f"<Label {' '.join(f'{name}={quoteattr(value)}' for name, value in attributes.items() if value)}/>"


def _css_string(text: str) -> str:
    """Escape all that CSS, XML or the editor's $variables could read as their own."""
    return "".join(c if c.isascii() and c.isalnum() else f"\\{ord(c):06x}" for c in text)
