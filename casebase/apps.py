"""The case base as a Django app."""

from django.apps import AppConfig
from django.db.models.signals import post_migrate, pre_migrate


class CaseBase(AppConfig):
    name = "casebase"

    def ready(self) -> None:
        from casebase.erasure.scrubbing import keep_out_of_statistics
        from casebase.ledger import triggers

        pre_migrate.connect(triggers.remove, sender=self)
        post_migrate.connect(triggers.install, sender=self)
        post_migrate.connect(keep_out_of_statistics, sender=self)
