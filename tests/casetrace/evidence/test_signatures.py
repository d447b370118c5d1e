from datetime import UTC, datetime

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from casetrace.errors import Refused
from casetrace.evidence.signatures import PublicKey, SignedCheckpoint, Signer, Succession, trusted_from

FIRST, SECOND, THIRD = (Signer("ledger", Ed25519PrivateKey.from_private_bytes(bytes([n]) * 32)) for n in range(3))
NOTE = FIRST.checkpoint(12, bytes(32), datetime(2030, 1, 2, tzinfo=UTC))


def test_the_example_of_the_signed_note_specification_verifies():
    key = PublicKey.parse("example.com/foo+530d903a+AekyeRrm56hApGFkyQR4ZCbV54Id2LKaANYcrnKv3U2k")
    signature = "Uw2QOkn8srV1yJGh2VYRlL1Tnagv1YEq6TfXppzi2ONncAlTgK7Ztg1ERYNZXsYjOBH3mFXmRKuwHjG1Yu72IneyaQM="
    assert key.signed(f"This is an example message.\n\n\u2014 example.com/foo {signature}\n")


def test_no_character_of_a_checkpoint_can_change():
    assert FIRST.public.signed(NOTE)
    assert not SECOND.public.signed(NOTE)
    for place, character in enumerate(NOTE):
        assert not FIRST.public.signed(NOTE[:place] + chr(ord(character) ^ 1) + NOTE[place + 1 :])


@pytest.mark.parametrize("saved", [NOTE.replace("\n", "\r\n"), NOTE.rstrip(), "\n" + NOTE.replace("\n", " \n  ")])
def test_a_checkpoint_survives_mail_and_editors(saved):
    assert SignedCheckpoint.parse(saved) == SignedCheckpoint(
        "ledger", 12, bytes(32), datetime(2030, 1, 2, tzinfo=UTC), NOTE
    )


@pytest.mark.parametrize("text", ["", "hello", NOTE[:40], str(FIRST.public)[:-3], "a+b+c"])
def test_other_text_is_refused(text):
    for parse in (PublicKey.parse, SignedCheckpoint.parse):
        with pytest.raises(Refused):
            parse(text)


def test_trust_passes_only_forwards_and_only_to_the_key_that_was_endorsed():
    second = Succession(str(SECOND.public), FIRST.endorse(SECOND.public))
    chain = [Succession(str(FIRST.public), None), second, Succession(str(THIRD.public), SECOND.endorse(THIRD.public))]
    assert trusted_from([FIRST.public], chain) == {FIRST.public, SECOND.public, THIRD.public}
    assert trusted_from([THIRD.public], chain) == {THIRD.public}
    assert trusted_from([FIRST.public], [Succession(str(THIRD.public), second.endorsement)]) == {FIRST.public}
