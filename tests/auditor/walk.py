"""How a route is listed for the walk in test_routes.py. Each file in routes/ has VISITS, and may have PLACES."""

from dataclasses import dataclass

OWNERS = frozenset({"owner"})
ENGINEERS = OWNERS | {"engineer"}
REVIEWERS = ENGINEERS | {"reviewer"}
SUBMITTERS = REVIEWERS | {"submitter"}
READERS = REVIEWERS | {"viewer"}
MEMBERS = READERS | SUBMITTERS
SIGNED_IN = MEMBERS | {"outsider"}
EVERYONE = SIGNED_IN | {"nobody"}


@dataclass(frozen=True)
class Visit:
    """A request that exactly the `allowed` can make. Its path and data may hold placeholders, such as {flag}."""

    method: str
    path: str
    allowed: frozenset
    data: object = None
    """A form for a page and JSON for the API, bytes for a raw body, or a function of the world that gives one."""
    files: dict | None = None
    """For each field, a function of the world that gives a file's path. The request is then multipart."""
    status: int | None = None
    """What the allowed get, if that is an error."""
    token: bool | None = None
    """Whether members come with a token. By default they do under /api/, and sign in elsewhere."""
