"""Edits in the tree editor, made with a real mouse and keyboard, and the tree as it stands on the screen."""

from tests.live import browser
from tutee.core.data import Evidence, Prediction
from tutee.core.errors import Unusable
from tutee.core.label_config import LabelConfig
from tutee.core.learner import Resources
from tutee.kinds.trees.config import PENN_LABELS
from tutee.kinds.trees.kind import TREES
from tutee.kinds.trees.penn import from_brackets
from tutee.kinds.trees.tokens import document_of

EDITOR = TREES.editor
CONFIG = EDITOR.config(EDITOR.default_labels)
TARGETS = EDITOR.targets(LabelConfig.parse(CONFIG))

# Goes by pixels: which bars lie above each word, from the nearest up. A bar belongs to the element that is hit there.
_BARS = """() => {
  const bars = new Map(), words = [...document.querySelectorAll('.tutee-tree [class*="-tutee-word"]')];
  const top = document.querySelector('.tutee-tree').getBoundingClientRect().top;
  const isPhrase = e => e?.matches('.htx-highlight:not([class*="-tutee-word"])');
  const sheet = document.head.appendChild(document.createElement('style'));
  sheet.textContent = '.tutee-tree * { pointer-events: none !important }'
    + '.htx-highlight::before { pointer-events: auto }';
  words.forEach((word, position) => {
    const box = word.getBoundingClientRect(), x = box.x + box.width / 2;
    for (let y = top; y < box.top; y += 4) {
      const hit = document.elementFromPoint(x, y);
      if (!isPhrase(hit) || !hit.contains(word)) continue;
      const name = getComputedStyle(hit, '::before').content.match(/[A-Z]+/)?.[0];
      if (!bars.has(hit)) bars.set(hit, {start: position, label: name, x, y: y + 5});
      bars.get(hit).end = position + 1;
    }
  });
  sheet.remove();
  return [...bars].map(([element, bar]) => ({...bar, selected: element.matches('.__active'),
    suggested: element.className.includes('tutee-rank')}));
}"""
_WORD = """([position, side]) => {
  const box = document.querySelectorAll('.tutee-tree [class*="-tutee-word"]')[position].getBoundingClientRect();
  return [box.x + box.width * side, box.y + box.height / 2];
}"""


class TreeTask:
    """One sentence, pre-filled with a tree, open in the browser."""

    def __init__(self, page, studio, project, brackets, doubted=()):
        self.page, self.studio, self.project = page, studio, project
        tree = from_brackets(brackets)
        self.document = document_of("1", tree.words)
        parts = {part: Evidence(0.5 if part.label in doubted else 1.0) for part in tree.parts()}
        result = EDITOR.to_result(TARGETS, self.document, Prediction(tree, 1.0, parts), Resources())
        [self.id] = studio.add_tasks(project, [{"text": self.document.text}])
        studio.call("POST", f"tasks/{self.id}/annotations/", {"result": result})
        self.open()

    def open(self):
        self.page.goto(f"{self.studio.url}/projects/{self.project}/data?task={self.id}")
        self.page.wait_for_selector(".tutee-tree .htx-highlight")
        self.page.wait_for_timeout(400)

    def bars(self):
        """Children first, as `Tree.constituents` are."""
        return sorted(self.page.evaluate(_BARS), key=lambda bar: (bar["end"], -bar["start"], -bar["y"]))

    def shown(self):
        return [(bar["start"], bar["end"], bar["label"]) for bar in self.bars()]

    def state(self):
        return self.page.evaluate("getComputedStyle(document.querySelector('.tutee-state'), '::before').content")

    def save(self):
        """The constituents that tutee reads from the annotation, or None if it is no tree."""
        button = self.page.get_by_test_id("bottombar-update-button")
        if button.is_enabled():
            with self.page.expect_response(lambda r: r.request.method == "PATCH" and "/annotations/" in r.url):
                button.click()
        [annotation] = self.studio.call("GET", f"tasks/{self.id}/annotations/")
        try:
            tree = EDITOR.from_result(TARGETS, self.document, annotation["result"])
        except Unusable:
            return None
        return [(start, end, label) for start, end, label, _ in tree.constituents]

    def press(self, key):
        self.page.keyboard.press(key)
        self.page.wait_for_timeout(80)

    def select(self, phrase):
        for _ in range(3):  # The first click after a drag can be ignored.
            bar = next(bar for bar in self.bars() if (bar["start"], bar["end"], bar["label"]) == phrase)
            if bar["selected"]:
                return bar
            self.page.mouse.click(bar["x"], bar["y"])
            self.page.wait_for_timeout(120)
        raise AssertionError(f"Could not select {phrase}.")

    def drag(self, source, target):
        self.page.mouse.move(*source)
        self.page.mouse.down()
        self.page.mouse.move(*target, steps=6)
        self.page.mouse.up()
        self.page.wait_for_timeout(80)
        self.press("Escape")

    def draw(self, start, end, label):
        self.press(PENN_LABELS[label].key)
        self.drag(self.page.evaluate(_WORD, [start, 0.05]), self.page.evaluate(_WORD, [end - 1, 0.95]))

    def resize(self, phrase, start, end):
        """Move the one end that differs, if the phrase has handles."""
        self.select(phrase)
        side, word = ("left", [start, 0.05]) if start != phrase[0] else ("right", [end - 1, 0.95])
        if box := self.page.locator(f"area.__resize_{side}").bounding_box():
            self.drag((box["x"] + box["width"] / 2, box["y"] + box["height"] / 2), self.page.evaluate(_WORD, word))
        self.press("Escape")

    def rename(self, phrase, label):
        self.select(phrase)
        self.press(PENN_LABELS[label].key)
        self.press("Escape")

    def remove(self, phrase):
        self.select(phrase)
        self.press("Backspace")

    def edit_at_random(self, random):
        """Mostly so as to make phrases over the same words, and seldom so as to break the tree."""
        shown, length = self.shown(), len(self.document.tokens)
        phrase, label = random.choice(shown or [(0, length, "S")]), random.choice(list(PENN_LABELS))
        others = [other for other in shown if other != phrase]
        spans = [other[:2] for other in others] * 3 + [sorted(random.sample(range(length + 1), 2)) for _ in range(9)]
        if random.random() < 0.95:
            spans = [span for span in spans if not any(_cross(span, other) for other in others)] or spans
        moves = [(start, end) for start, end in spans if (start == phrase[0]) != (end == phrase[1])]
        action = random.choice(["draw"] * 3 + ["resize"] * 4 + ["rename", "remove", "remove", "undo", "undo", "reopen"])
        is_only_root = phrase[:2] == (0, length) and all(other[:2] != phrase[:2] for other in others)
        if action == "undo":
            self.press("Control+z")
        elif action == "reopen":
            self.save()
            self.open()
        elif action == "resize" and moves and not is_only_root:
            self.resize(phrase, *random.choice(moves))
        elif action == "rename" and shown and label != phrase[2]:
            self.rename(phrase, label)
        elif action == "remove" and shown and not is_only_root:
            self.remove(phrase)
        else:
            self.draw(*random.choice([span for span in spans if not _cross(span, phrase)] or spans), label)


def _cross(one, other):
    return one[0] < other[0] < one[1] < other[1] or other[0] < one[0] < other[1] < one[1]


def open_project(page, studio):
    browser.log_in(page, studio)
    project, _ = studio.make_project(CONFIG, [])
    # The Data Manager makes a tab on its first visit, and can then load the task twice and show it with no annotation.
    studio.call(
        "POST", "dm/views/", {"project": project, "data": {"title": "Default", "type": "list", "target": "tasks"}}
    )
    return project
