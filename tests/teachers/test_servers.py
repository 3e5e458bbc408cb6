"""Teachers at an address, asked by the library and the file commands: the requests, and every way of failing."""

import json
import logging
import time
from email.utils import formatdate

import pytest
from click.testing import CliRunner

import tutee
from tests.projects.rig import CONFIG, TEXTS
from tests.teachers.stand_in import CITY, Reply, completion
from tutee.core.data import Document
from tutee.core.errors import TuteeError, Unusable
from tutee.core.label_config import LabelConfig
from tutee.core.teacher import Assignment, Demonstration, TeacherDown, TeacherRefuses
from tutee.kinds.slots.kind import SLOTS
from tutee.teachers.prompts import locate
from tutee.training.teachers import TeacherChoice
from tutee_server.cli.main import main

TEXT = Document("7", "Fly to Oslo today")
OSLO = {"spans": [{"start": 7, "end": 11, "label": "city"}]}
TEMPLATE = """<View><Text name="text" value="$text"/>
<Labels name="slots" toName="text"><Label value="city" hint="A town of any size"/></Labels>
<Header value="Is it urgent?"/>
<Choices name="urgency" toName="text"><Choice value="now"/><Choice value="later"/></Choices></View>"""


def teacher(source, config=CONFIG, **assignment):
    return TeacherChoice(source).open(Assignment(SLOTS.editor.targets(LabelConfig.parse(config)), config, **assignment))


def labelled(texts):
    return [{"text": text, "spans": [[*CITY.search(text).span(), "city"]]} for text in texts]


def train(count=4, **options):
    return tutee.train("slots", labelled(TEXTS[:count]), encoder="none", **options)


@pytest.fixture
def pauses(monkeypatch):
    """The seconds that the library would have slept."""
    slept = []
    monkeypatch.setattr("tutee.library.consulting.sleep", slept.append)
    return slept


def test_the_prompt_has_the_labels_hints_instructions_and_examples_and_asks_for_a_schema(server):
    server.script = [completion({"spans": [{"text": "Oslo", "label": "city"}], "choices": {"urgency": "now"}})]
    shown = Demonstration("Fly to Lima soon", OSLO | {"choices": {"urgency": ["later"]}})
    found = teacher(f"{server.url}/v1", TEMPLATE, instructions="Leave out airports.").answer(TEXT, [shown])
    assert found == OSLO | {"choices": {"urgency": ["now"]}}
    _, headers, body = server.requests[-1]
    system, example, its_answer, asked = (message["content"] for message in body["messages"])
    assert all(part in system for part in ("city: A town of any size", "Is it urgent?", "Leave out airports."))
    assert (example, asked) == (shown.text, TEXT.text)
    assert json.loads(its_answer) == {"spans": [{"text": "Lima", "label": "city"}], "choices": {"urgency": "later"}}
    assert body["model"] == "only-model"
    assert body["response_format"]["json_schema"]["schema"]["required"] == ["spans", "choices"]
    assert "Authorization" not in headers


@pytest.mark.parametrize(
    ("quotes", "places"),
    [
        (["Ann", "Ann", "Ann"], [(7, 10), (29, 32), None]),  # Never inside Annie.
        (["New York", "Ann"], [(15, 24), (29, 32)]),
        (["new york"], [(15, 24)]),
        (["Paris", "", " ", "(.*)"], [None] * 4),
    ],
)
def test_quotes_are_aligned_in_order_or_dropped(quotes, places):
    assert locate("Annie, Ann and New\n York, to Ann", quotes) == places


def test_what_was_not_offered_or_is_not_in_the_text_is_dropped(server):
    spans = [{"text": "Oslo", "label": "city"}, {"text": "Rome", "label": "city"}, {"text": "Fly", "label": ["x"]}, 3]
    reply = json.dumps({"spans": spans, "choices": {"urgency": "<script>"}, "run": "rm -rf"})
    server.script = [completion(f"<think>{{ hm }}</think>```json\n{reply}\n```")]
    assert teacher(f"{server.url}/v1", TEMPLATE).answer(TEXT, []) == OSLO


@pytest.mark.parametrize(
    "reply",
    [completion('{"spans": [{"text": "Os'), completion("Sorry."), completion({}), Reply(body="<html>"), Reply(body=[])],
)
def test_broken_json_spoils_only_its_own_text(server, reply):
    server.script, asked = [reply], teacher(f"{server.url}/v1")
    with pytest.raises(Unusable):
        asked.answer(TEXT, [])
    assert asked.answer(TEXT, []) == OSLO


def test_a_server_without_json_schema_is_asked_in_a_way_that_it_takes(server):
    server.instead = lambda text, body: "json_schema" in body["response_format"] and Reply(400, "unsupported")
    asked = teacher(f"{server.url}/v1")
    assert [asked.answer(TEXT, []) for _ in range(2)] == [OSLO] * 2
    assert len(server.texts) == 4


@pytest.mark.parametrize(
    ("reply", "wait"),
    [
        (Reply(429, headers={"Retry-After": "7"}), 7),
        (Reply(429, headers={"retry-after-ms": "1500", "Retry-After": "2"}), 1.5),
        (
            Reply(503, headers={"Retry-After": formatdate(time.time() + 3600, usegmt=True)}),
            pytest.approx(3000, abs=600),
        ),
        (Reply(429, headers={"x-ratelimit-remaining-tokens": "0", "x-ratelimit-reset-tokens": "1m30s"}), 90),
        (Reply(429, headers={"Retry-After": "soon"}), None),
        (Reply(408), None),
    ],
)
def test_a_server_says_when_to_ask_again(server, reply, wait):
    server.script = [reply]
    with pytest.raises(TeacherDown) as raised:
        teacher(f"{server.url}/v1").answer(TEXT, [])
    assert (type(raised.value), raised.value.wait) == (TeacherDown, wait)


@pytest.mark.parametrize(
    "reply",
    [
        Reply(429, {"error": {"code": "insufficient_quota"}}),
        Reply(500, headers={"x-should-retry": "false"}),
        Reply(404),
        Reply(307, headers={"Location": "/elsewhere"}),
    ],
)
def test_some_failures_are_not_worth_another_try(server, reply):
    server.script = [reply]
    with pytest.raises(TeacherRefuses):
        teacher(f"{server.url}/v1").answer(TEXT, [])
    assert len(server.texts) == len(server.requests) - 1 == 1


def test_nothing_is_sent_while_a_rate_limit_is_used_up(server):
    headers = {"x-ratelimit-remaining-requests": "0", "x-ratelimit-reset-requests": "20s"}
    server.script, asked = [completion({"spans": []})._replace(headers=headers)], teacher(f"{server.url}/v1")
    asked.answer(TEXT, [])
    with pytest.raises(TeacherDown, match="rate limit"):
        asked.answer(TEXT, [])
    assert len(server.texts) == 1


def test_the_library_waits_out_a_429_and_a_timeout(server, llm, pauses, monkeypatch):
    monkeypatch.setenv("TUTEE_TEACHER_TIMEOUT", "1")
    server.script = [Reply(429, headers={"Retry-After": "9"}), Reply(seconds=1.5)]
    assert train(**llm).fitted.trust.answered == 4
    assert pauses[0] == 9


def test_a_teacher_that_stays_down_stops_nothing(server, llm, pauses, caplog):
    server.instead = lambda text, body: Reply(500)
    assert not train(**llm).info.taught
    assert pauses == sorted(pauses) and len(pauses) == 5
    assert "answers HTTP 500. The other texts go on without a teacher." in caplog.text


def test_a_teacher_that_talks_nonsense_is_given_up_early(server, llm, caplog):
    server.instead = lambda text, body: completion("Hello!")
    assert not train(40, **llm).info.taught
    assert len(server.texts) == 12


def test_a_text_is_asked_about_once_and_within_the_budget_and_is_never_its_own_example(server, llm, caplog):
    model = train(**llm)
    for _, _, body in server.requests:
        assert body["messages"][-1] not in body["messages"][:-1] and len(body["messages"]) == 8
    rows = [one.to_dict() for one in model.predict([*TEXTS[:10], *TEXTS[:10]], teacher_budget=3, **llm)]
    assert sorted(server.texts) == sorted(TEXTS[:7])
    assert ["teacher" in row for row in rows] == ([True] * 7 + [False] * 3) * 2
    assert "budget of 3 texts is spent" in caplog.text


def test_simulate_shows_the_teacher_no_label_of_the_pool(server, llm, caplog):
    caplog.set_level(logging.INFO)
    options = {"encoder": "none", "trials": 1, "bootstrap": 1, "budget": 1, "baseline": False}
    [row] = tutee.simulate("slots", labelled(TEXTS[:6]), labelled(TEXTS[6:16]), **options, **llm).rows()
    assert {len(body["messages"]) for _, _, body in server.requests} == {2}
    assert row["score"] == 100 and "The teacher itself scores 100.0" in caplog.text


def test_an_active_learner_asks_only_about_the_texts_that_it_hands_out(server, llm):
    loop = tutee.ActiveLearner("slots", TEXTS[:30], labels="city", encoder="none", **llm)
    asked = loop.query(3)
    assert all(one.value.spans for one in asked)
    loop.teach(labelled(one.text for one in asked))
    assert loop.model.fitted.trust.answered == 3
    assert sorted(server.texts) == sorted(one.text for one in asked)


def test_the_key_is_sent_only_if_it_is_named_and_is_never_shown_or_saved(server, llm, tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-hush")
    file, out = tmp_path / "rows.jsonl", tmp_path / "model.tutee"
    file.write_text("".join(json.dumps(row) + "\n" for row in labelled(TEXTS[:8])))
    server.instead = lambda text, body: {TEXTS[0]: Reply(400, "Bad: sk-hush"), TEXTS[7]: Reply(401, "sk-hu**")}.get(
        text
    )
    command = ["train", "slots", str(file), "--out", str(out), "--encoder", "none", "--teacher", llm["teacher"]]
    command += ["--teacher-model", llm["teacher_model"], "--teacher-key-env"]
    printed = CliRunner().invoke(main, [*command, "OPENAI_API_KEY"], catch_exceptions=False).output
    assert {headers["Authorization"] for _, headers, _ in server.requests} == {"Bearer sk-hush"}
    assert "HTTP 401. Check its key" in printed
    printed += CliRunner().invoke(main, [*command, "sk-hush"]).output
    assert "not the key" in printed and "sk-hu" not in printed + caplog.text
    assert server.url not in str(tutee.load(out).trainer.config)


@pytest.mark.parametrize(
    "source", ["http://me:pw@localhost/v1", "http://localhost/v1?key=pw", "ml:localhost", "gpt", "hf:"]
)
def test_a_bad_choice_is_refused_without_being_repeated(source):
    with pytest.raises(TuteeError) as raised:
        teacher(source)
    assert "pw" not in str(raised.value)


def test_another_backend_is_set_up_and_asked_as_label_studio_would(server):
    asked = teacher(server.url, key="ann:secret")
    assert [asked.answer(TEXT, []) for _ in range(2)] == [{"spans": [{"start": 7, "end": 11, "label": "LOC"}]}] * 2
    assert [path for path, _, _ in server.requests] == ["/setup", "/predict", "/predict"]
    _, headers, body = server.requests[-1]
    assert (body["tasks"], body["label_config"]) == ([{"id": 7, "data": {"text": TEXT.text}}], CONFIG)
    assert headers["Authorization"] == "Basic YW5uOnNlY3JldA=="
    server.script = [Reply(body={"results": [[{"result": [], "model_version": "tutee-reserve"}]]})]
    with pytest.raises(Unusable, match="never a teacher's"):
        asked.answer(TEXT, [])
