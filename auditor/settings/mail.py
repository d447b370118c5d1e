"""How reports are mailed. With no host, nothing is sent anywhere."""

from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from auditor.settings.core import CASETRACE_URL, env

_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_security = (env("CASETRACE_SMTP_SECURITY") or "starttls").lower()
if _security not in _PORTS:
    raise ImproperlyConfigured(f"CASETRACE_SMTP_SECURITY is {_security!r}. Choose from {', '.join(_PORTS)}.")

EMAIL_HOST = env("CASETRACE_SMTP_HOST") or ""
EMAIL_BACKEND = f"django.core.mail.backends.{'smtp' if EMAIL_HOST else 'dummy'}.EmailBackend"
EMAIL_PORT = int(env("CASETRACE_SMTP_PORT") or _PORTS[_security])
EMAIL_HOST_USER = env("CASETRACE_SMTP_USER") or ""
EMAIL_HOST_PASSWORD = env("CASETRACE_SMTP_PASSWORD") or ""
EMAIL_USE_TLS = _security == "starttls"
EMAIL_USE_SSL = _security == "tls"
EMAIL_TIMEOUT = 15
DEFAULT_FROM_EMAIL = env("CASETRACE_MAIL_FROM") or f"Casetrace <casetrace@{urlsplit(CASETRACE_URL).hostname}>"
