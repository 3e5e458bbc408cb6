import pytest

from tests.live.annotator import Annotator
from tests.live.loop import run_main_job

pytestmark = pytest.mark.acceptance


def test_sixty_booking_requests(loop_stack, corpora):
    annotator = Annotator(corpora / "slots" / "restaurant" / "train.jsonl")
    _, suggested = run_main_job(loop_stack, annotator, 60)
    first, last = annotator.suggestion_f1(suggested[:15]), annotator.suggestion_f1(suggested[-15:])
    print(f"F1 of the suggestions: {first:.1f} on the first 15, {last:.1f} on the last 15")
    assert last > first + 5
