"""Edits in the tree editor, made with a real mouse and keyboard, and the tree as it stands on the screen."""

import json
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler

from tests.live.harness import serving, until
from tutee.core.data import Document, Evidence, Prediction
from tutee.core.errors import Unusable
from tutee.core.label_config import LabelConfig
from tutee.core.learner import Resources
from tutee.kinds.trees.config import PENN_LABELS
from tutee.kinds.trees.kind import TREES
from tutee.kinds.trees.penn import from_brackets
from tutee.kinds.trees.tokens import document_of
from tutee.kinds.trees.value import NO_TAG, cross

EDITOR = TREES.editor
CONFIG = EDITOR.config(EDITOR.default_labels)
TARGETS = EDITOR.targets(LabelConfig.parse(CONFIG))
_ACTIONS = {"draw": 3, "resize": 4, "rename": 1, "remove": 2, "tag": 4, "take": 3, "undo": 3, "reopen": 1}
_TAGS = ("FW", "UH", "SYM")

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
      const name = getComputedStyle(hit, '::before').content, label = name.match(/[-A-Z.,$]+/)?.[0];
      if (!bars.has(hit)) bars.set(hit, {start: position, label, isTag: name.includes('\\u2060'), x, y: y + 4});
      bars.get(hit).end = position + 1;
    }
  });
  sheet.remove();
  return [...bars].map(([element, bar]) => ({...bar, selected: element.matches('.__active')}));
}"""
_WORD = """([position, side]) => {
  const box = document.querySelectorAll('.tutee-tree [class*="-tutee-word"]')[position].getBoundingClientRect();
  return [box.x + box.width * side, box.y + box.height / 2];
}"""
_CENTRES = """([selector, text]) => [...document.querySelectorAll(selector)]
  .filter(e => e.checkVisibility({visibilityProperty: true}))
  .filter(e => text == null || e.textContent.replace('\\u2060', '') == text)
  .map(e => e.getBoundingClientRect()).map(box => [box.x + box.width / 2, box.y + box.height / 2])"""
_UPDATE = '[data-testid="bottombar-update-button"]:enabled'
_LOG_IN = """([email, password]) => {
  Object.assign(document.querySelector('#email'), {value: email});
  Object.assign(document.querySelector('#password'), {value: password}).form.submit();
}"""


class TreeScreen:
    """The tree editor in a page."""

    def __init__(self, page):
        self.page = page

    def wait_for(self, selector):
        self.page.wait_for_function("selector => !!document.querySelector(selector)", arg=selector)
        self.page.wait_for_timeout(400)

    def click(self, selector, text=None):
        self.page.mouse.click(*self.page.evaluate(_CENTRES, [selector, text])[0])
        self.page.wait_for_timeout(80)

    def bars(self):
        """Children first, as `Tree.constituents` are."""
        return sorted(self.page.evaluate(_BARS), key=lambda bar: (bar["end"], -bar["start"], -bar["y"]))

    def shown(self):
        return [(bar["start"], bar["end"], bar["label"]) for bar in self.bars() if not bar["isTag"]]

    def shown_tags(self):
        """The tags above each word. There should be one at most."""
        bars = [bar for bar in self.bars() if bar["isTag"]]
        words = self.page.evaluate("() => document.querySelectorAll('.tutee-tree [class*=-tutee-word]').length")
        above = ([bar["label"] for bar in bars if bar["start"] <= at < bar["end"]] for at in range(words))
        return [" ".join(tags) or NO_TAG for tags in above]

    def state(self):
        return self.page.evaluate("() => getComputedStyle(document.querySelector('.tutee-state'), '::before').content")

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
        for handle in self.page.evaluate(_CENTRES, [f"area.__resize_{side}", None]):
            self.drag(handle, self.page.evaluate(_WORD, word))
        self.press("Escape")

    def rename(self, phrase, label):
        self.select(phrase)
        self.press(PENN_LABELS[label].key)
        self.press("Escape")

    def remove(self, phrase):
        self.select(phrase)
        self.press("Backspace")

    def give(self, region, name):
        self.select(region)
        self.click(".lsf-label__text", name)
        self.press("Escape")

    def draw_tag(self, position, tag):
        self.click(".lsf-label__text", tag)
        self.drag(self.page.evaluate(_WORD, [position, 0.05]), self.page.evaluate(_WORD, [position, 0.95]))

    def alternatives(self):
        return self.page.evaluate(_CENTRES, [".tutee-changes [data-shortcut]", None])

    def take(self, alternative):
        self.page.evaluate("() => document.querySelector('.tutee-changes input').dataset.old = true")
        self.page.mouse.click(*alternative)
        self.page.wait_for_function("() => !document.querySelector('[data-old], .requesting')")
        self.page.wait_for_timeout(100)


class TreeTask(TreeScreen):
    """One sentence, pre-filled with a tree, open in the browser."""

    def __init__(self, page, studio, project, brackets, doubted=(), alternatives=()):
        super().__init__(page)
        self.studio, self.project = studio, project
        tree = from_brackets(brackets)
        self.document = document_of("1", tree.words)
        parts = {part: Evidence(0.5 if part.label in doubted else 1.0) for part in tree.parts()}
        prediction = Prediction(tree, 1.0, parts, alternatives=lambda: list(map(from_brackets, alternatives)))
        result = EDITOR.to_result(TARGETS, self.document, prediction, Resources())
        [self.id] = studio.add_tasks(project, [{"text": self.document.text}])
        studio.call("POST", f"tasks/{self.id}/annotations/", {"result": result})
        self.open()

    def open(self):
        self.page.goto(f"{self.studio.url}/projects/{self.project}/data?task={self.id}")
        self.wait_for(".tutee-tree .htx-highlight")

    def save(self):
        """The phrases that tutee reads from the annotation, or None if it is no tree. Sets `saved_tags`."""
        [annotation] = self.studio.call("GET", f"tasks/{self.id}/annotations/")
        if self.page.evaluate(_CENTRES, [_UPDATE, None]):
            self.click(_UPDATE)
            before = annotation["updated_at"]
            until(lambda: self.studio.call("GET", f"annotations/{annotation['id']}/")["updated_at"] != before, 30)
            [annotation] = self.studio.call("GET", f"tasks/{self.id}/annotations/")
        try:
            tree = EDITOR.from_result(TARGETS, self.document, annotation["result"])
        except Unusable:
            return None
        self.saved_tags = list(tree.tags or [NO_TAG] * len(tree.words))
        return [(start, end, "-".join([label, *functions])) for start, end, label, functions in tree.constituents]

    def edit_a_tag_at_random(self, random):
        tags = [(bar["start"], bar["end"], bar["label"]) for bar in self.bars() if bar["isTag"]]
        phrases = [one for one in self.shown() if one[2] in ("NP", "NP-SBJ", "S", "SBAR", "ADVP")]
        action, tag = random.choice(["function", "function", "change", "remove", "draw", "key"]), random.choice(_TAGS)
        if action == "function" and phrases:
            phrase = random.choice(phrases)
            self.give(phrase, f"{phrase[2].partition('-')[0]}-PRD")
        elif action == "draw" or not tags:
            self.draw_tag(random.randrange(len(self.document.tokens) - 1), tag)
        elif action == "change":
            self.give(random.choice(tags), tag)
        elif action == "key":  # A slip, which must make no phrase that is not shown.
            self.rename(random.choice(tags), "NP")
        else:
            self.remove(random.choice(tags))

    def edit_at_random(self, random):
        """Mostly so as to make phrases over the same words, and seldom so as to break the tree."""
        shown, length = self.shown(), len(self.document.tokens)
        phrase, label = random.choice(shown or [(0, length, "S")]), random.choice(list(PENN_LABELS))
        others = [other for other in shown if other != phrase]
        spans = [other[:2] for other in others] * 3 + [sorted(random.sample(range(length + 1), 2)) for _ in range(9)]
        if random.random() < 0.95:
            spans = [span for span in spans if not any(cross(span, other) for other in others)] or spans
        moves = [(start, end) for start, end in spans if (start == phrase[0]) != (end == phrase[1])]
        action = random.choices(list(_ACTIONS), list(_ACTIONS.values()))[0]
        is_only_root = phrase[:2] == (0, length) and all(other[:2] != phrase[:2] for other in others)
        if action == "undo":
            self.press("Control+z")
        elif action == "tag":
            self.edit_a_tag_at_random(random)
        elif action == "take" and self.alternatives():
            self.take(random.choice(self.alternatives()))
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
            self.draw(*random.choice([span for span in spans if not cross(span, phrase)] or spans), label)


class _Backend(BaseHTTPRequestHandler):
    """Answers the editor's calls as tutee does, for a project whose tasks the tests fill in themselves."""

    def do_GET(self):
        self.reply({"status": "UP"})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        typed = (body.get("params") or {}).get("context") or {"result": []}
        documents = [Document("1", task["data"]["text"]) for task in body.get("tasks", ())]
        replies = [EDITOR.check(TARGETS, one, typed["result"], Resources()) for one in documents]
        self.reply({"model_version": "tests", "results": [reply and {"result": reply} for reply in replies]})

    def reply(self, body):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


@contextmanager
def opened_project(page, studio):
    page.goto(f"{studio.url}/user/login/")
    page.evaluate(_LOG_IN, [studio.login.email, studio.login.password])
    page.wait_for_function("() => !location.href.includes('login')")
    project, _ = studio.make_project(CONFIG, [])
    # The Data Manager makes a tab on its first visit, and can then load the task twice and show it with no annotation.
    studio.call(
        "POST", "dm/views/", {"project": project, "data": {"title": "Default", "type": "list", "target": "tasks"}}
    )
    with serving(_Backend) as url:
        studio.call("POST", "ml/", {"project": project, "url": url, "title": "tests", "is_interactive": True})
        yield project
    studio.delete_project(project)
