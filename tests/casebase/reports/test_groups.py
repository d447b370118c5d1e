import json

from hypothesis import given, settings
from hypothesis import strategies as st

from casebase.reports.groups import MOST_NAMED, SMALLEST, GroupTally


def tally(sizes, *, distinct=True):
    found = GroupTally("region")
    for name, size in sizes.items():
        for number in range(size):
            found.add(json.dumps({"region": name, "income": number * distinct}).encode(), "grant", None, False)
    return found.groups(["grant"], {"n": "North"})


def test_a_small_group_is_pooled_and_cannot_be_worked_out_from_the_totals():
    groups = tally({"n": 50, "south": 12, "lighthouse": 1})
    assert [(group.name, group.count) for group in groups.named] == [("North", 50)]
    assert groups.pooled.count == 13


def test_one_person_decided_on_many_times_is_no_group():
    assert not tally({"lighthouse": 500}, distinct=False).named


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.dictionaries(st.none() | st.text(max_size=3), st.integers(1, 25), max_size=40))
def test_no_figure_that_is_shown_or_implied_is_about_a_handful(sizes):
    groups = tally(sizes)
    shown = [*groups.named, *filter(None, [groups.pooled])]
    assert len(groups.named) <= MOST_NAMED
    assert all(group.count >= SMALLEST for group in shown)
    assert sum(group.count for group in shown) in (0, sum(sizes.values()))
