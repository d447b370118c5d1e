"""The Merkle tree in tiles, so that a root or a proof takes a few rows however long the ledger is."""

from collections.abc import Sequence

from casebase.models import Tile
from casetrace.evidence import merkle

HEIGHT = 8
WIDTH = 1 << HEIGHT


def split(hashes: bytes | memoryview) -> list[bytes]:
    data = memoryview(hashes).tobytes()
    return [data[start : start + merkle.HASH_BYTES] for start in range(0, len(data), merkle.HASH_BYTES)]


class Tree:
    """Remembers the tiles that it has read, so make a new one for each task."""

    def __init__(self) -> None:
        self._tiles: dict[tuple[int, int], list[bytes]] = {}

    def tile(self, level: int, number: int) -> list[bytes]:
        if (level, number) not in self._tiles:
            stored = Tile.objects.filter(level=level, number=number).values_list("hashes", flat=True).first()
            self._tiles[level, number] = split(stored or b"")
        return self._tiles[level, number]

    def node(self, height: int, place: int) -> bytes:
        level, rise = divmod(height, HEIGHT)
        number, start = divmod(place << rise, WIDTH)
        return merkle.root_of(self.tile(level, number)[start : start + (1 << rise)])

    def root(self, size: int) -> bytes:
        return merkle.span_hash(self.node, 0, size)

    def extend(self, size: int, hashes: Sequence[bytes], level: int = 0) -> None:
        """Append to a level that holds `size` hashes. Each tile that fills adds one to the level above."""
        first, kept = divmod(size, WIDTH)
        row = [*self.tile(level, first)[:kept], *hashes]
        tiles = {first + start // WIDTH: row[start : start + WIDTH] for start in range(0, len(row), WIDTH)}
        self._tiles |= {(level, number): tile for number, tile in tiles.items()}
        Tile.objects.bulk_create(
            [Tile(level=level, number=number, hashes=b"".join(tile)) for number, tile in tiles.items()],
            update_conflicts=True,
            unique_fields=("level", "number"),
            update_fields=("hashes",),
        )
        if full := [merkle.root_of(tile) for tile in tiles.values() if len(tile) == WIDTH]:
            self.extend(first, full, level + 1)
