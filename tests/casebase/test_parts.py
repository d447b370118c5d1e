import hashlib

import pytest

from casebase import files, parts, uploads
from casebase.access import Conflict, Forbidden
from casetrace.errors import Refused

CONTENT = bytes(range(250))


def begin(project, by=None, size=None):
    return parts.begin(project, "weights", size or len(CONTENT), hashlib.sha256(CONTENT).hexdigest(), by=by)


def test_an_upload_carries_on_where_it_stopped_and_is_unusable_until_whole(project):
    first = parts.append(begin(project), 0, CONTENT[:100], by=None)
    with pytest.raises(Refused, match="not arrived whole"):
        uploads.path_of(first)
    again = begin(project)
    assert (again.id, again.received) == (first.id, 100)
    whole = parts.append(again, 100, CONTENT[100:], by=None)
    assert uploads.path_of(whole).read_bytes() == CONTENT
    assert files.listing(uploads.folder_of(whole)) == [uploads.name_of(whole)]


def test_a_part_that_is_repeated_early_or_too_long_changes_nothing(project):
    upload = parts.append(begin(project), 0, CONTENT[:100], by=None)
    for offset in (0, 200):
        with pytest.raises(Conflict):
            parts.append(upload, offset, CONTENT[:50], by=None)
    with pytest.raises(Refused, match="1 to 150 bytes"):
        parts.append(upload, 100, CONTENT, by=None)
    assert uploads.path_of(parts.append(upload, 100, CONTENT[100:], by=None)).read_bytes() == CONTENT


def test_damaged_parts_are_thrown_away(project):
    upload = parts.append(begin(project), 0, bytes(100), by=None)
    with pytest.raises(Refused, match="digest"):
        parts.append(upload, 100, CONTENT[100:], by=None)
    assert begin(project).received == 0
    assert not files.listing(uploads.folder_of(upload))


def test_a_file_past_the_limit_is_refused_before_any_of_it_is_sent(project, settings):
    with pytest.raises(Refused, match="an upload has 1 to"):
        begin(project, size=settings.CASETRACE_MAX_UPLOAD + 1)


def test_only_those_who_build_upload_and_each_has_their_own(project, member):
    assert begin(project, member("engineer")) != begin(project, member("owner"))
    with pytest.raises(Forbidden):
        begin(project, member("reviewer"))
