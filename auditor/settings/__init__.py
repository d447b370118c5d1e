"""Settings, all from the environment. With none, Casetrace runs embedded and listens on loopback."""

from auditor.settings.api import *  # noqa: F403
from auditor.settings.core import *  # noqa: F403
from auditor.settings.mail import *  # noqa: F403
from auditor.settings.web import *  # noqa: F403

MIDDLEWARE = ["auditor.monitoring.observe", *MIDDLEWARE]  # noqa: F405
