"""The errors that waitress gives by itself, before Django sees a request, in the API's form."""

from typing import Any

from waitress.task import ErrorTask

from auditor.api.errors import failure


class ApiErrorTask(ErrorTask):
    def execute(self) -> None:
        request: Any = self.request
        if not getattr(request, "path", "").startswith("/api/"):
            return super().execute()
        error = request.error
        body = failure(error.code, f"{error.reason}: {error.body}")
        self.status, self.content_length = f"{error.code} {error.reason}", len(body)
        self.response_headers = [("Content-Type", "application/json")]
        self.set_close_on_finish()
        return self.write(body)
