import re
from dataclasses import replace

import msgspec
import pytest

from casebase import erasure, flags, notices, typeset
from casebase.models import FlagState
from casetrace.errors import Refused
from tests.conftest import finish


def notice_of(decision):
    if job := notices.prepare(decision, by=None):
        finish(job)
    return notices.notice_of(decision, by=None)


def pages(notice):
    return len(re.findall(rb"/Type ?/Page\b", typeset.pdf("notice", notice)))


def test_a_notice_gives_the_persons_own_values_and_reasons_and_nobody_elses_record(loans):
    flags.set_flag_state(loans.flags[0], FlagState.UPHELD, by=None)
    notice = notice_of(loans.flags[0].decision)
    assert (notice.reference, notice.outcome) == ("Q0", "decision: refuse")
    assert notice.values == [("income", "72"), ("debt", "10"), ("region", "north")]
    assert notice.towards[0] == ("region", "north")
    assert notice.review == "A reviewer found that this decision was wrong."
    assert not re.search(r"\bL\d+|\brow\b|Unwarranted", msgspec.json.encode(notice).decode())
    assert pages(notice) == 1


def test_the_fullest_notice_is_one_page_and_its_text_is_never_markup(loans):
    pair, notice = ("W" * 30, '#panic("W") *WWW WWWW WWWWWWW*'), notice_of(loans.decisions[0])
    long = dict.fromkeys(("outcome", "applied", "model"), "WWWWW " * 10) | {"reference": "W" * 80}
    fullest = replace(notice, **long, values=[pair] * notices.SHOWN, more=500, towards=[pair] * 3, against=[pair] * 3)
    assert pages(fullest) == 1


def test_an_image_has_a_notice_with_its_picture_until_it_is_erased(shapes):
    decision = shapes.decisions[0]
    notice = notice_of(decision)
    assert (bytes(notice.picture[:4]), pages(notice)) == (b"\x89PNG", 1)
    erasure.erase_decisions([decision], by=None)
    with pytest.raises(Refused, match="erased"):
        notice_of(decision)
