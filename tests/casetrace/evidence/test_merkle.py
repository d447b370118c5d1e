from hashlib import sha256

from casetrace.evidence import merkle

LEAVES = [merkle.leaf_hash(bytes([number])) for number in range(34)]


def split(leaves):
    return 1 << (len(leaves) - 1).bit_length() - 1


def root(leaves):
    """This and the next two are the recursive definitions of RFC 6962, section 2.1."""
    if len(leaves) == 1:
        return leaves[0]
    return sha256(b"\1" + root(leaves[: split(leaves)]) + root(leaves[split(leaves) :])).digest()


def path(m, leaves):
    if len(leaves) == 1:
        return []
    k = split(leaves)
    return [*path(m, leaves[:k]), root(leaves[k:])] if m < k else [*path(m - k, leaves[k:]), root(leaves[:k])]


def subproof(m, leaves, whole=True):
    if m == len(leaves):
        return [] if whole else [root(leaves)]
    k = split(leaves)
    if m <= k:
        return [*subproof(m, leaves[:k], whole), root(leaves[k:])]
    return [*subproof(m - k, leaves[k:], False), root(leaves[:k])]


def nodes(height, place):
    return root(LEAVES[place << height : place + 1 << height])


def spoilt(proof):
    yield [*proof, LEAVES[0]]
    for place in range(len(proof)):
        yield proof[:place] + proof[place + 1 :]
        yield [*proof[:place], bytes(32), *proof[place + 1 :]]


def test_the_root_is_that_of_certificate_transparencys_test_vectors():
    inputs = ["", "00", "10", "2021", "3031", "40414243", "5051525354555657", "606162636465666768696a6b6c6d6e6f"]
    found = merkle.root_of(merkle.leaf_hash(bytes.fromhex(one)) for one in inputs)
    assert found.hex() == "5dc9da79a70659a9ad559cb701ded9a2ab9d823aad2f4960cfe370eff4604328"


def test_an_inclusion_proof_is_the_rfcs_and_holds_for_nothing_else():
    for size in range(1, len(LEAVES)):
        top = root(LEAVES[:size])
        assert merkle.span_hash(nodes, 0, size) == merkle.root_of(LEAVES[:size]) == top
        for position in range(size):
            proof = merkle.inclusion_proof(nodes, position, size)
            assert proof == path(position, LEAVES[:size])
            held = [
                place for place in range(-1, size + 1) if merkle.is_included(LEAVES[position], place, size, proof, top)
            ]
            assert held == [position]
            assert not any(merkle.is_included(LEAVES[position], position, size, bad, top) for bad in spoilt(proof))


def test_a_consistency_proof_is_the_rfcs_and_fails_for_a_rewritten_history():
    for size in range(1, len(LEAVES)):
        for earlier in range(1, size + 1):
            before, after = root(LEAVES[:earlier]), root(LEAVES[:size])
            proof = merkle.consistency_proof(nodes, earlier, size)
            assert proof == subproof(earlier, LEAVES[:size])
            assert merkle.is_consistent(earlier, before, size, after, proof)
            assert not merkle.is_consistent(earlier, root([LEAVES[-1], *LEAVES[1:earlier]]), size, after, proof)
            assert not any(merkle.is_consistent(earlier, before, size, after, bad) for bad in spoilt(proof))
