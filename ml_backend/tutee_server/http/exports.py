"""Asking for an export and sending its file, for the dashboard and the API alike."""

import io
import json
import re

from flask import Response, abort, send_file

from tutee.projects.audit_log import record
from tutee.projects.reports import downloads
from tutee.projects.reports.export import Contents
from tutee_server.http.context import context

_FILE_NAME = re.compile(rf"({'|'.join(Contents)})(\.[a-zA-Z0-9]{{1,8}})")
_NUMBER = re.compile(r"\d+\.?\d*|\.\d+")


def request_download(project_id: int, name: str, min_certainty: str | None) -> int:
    """Ask for a file such as `pool.csv`, and return the download's id."""
    named = _FILE_NAME.fullmatch(name)
    least = min_certainty or "0"
    if not named or not _NUMBER.fullmatch(least) or float(least) > 1:
        abort(400, "The file's ending must be letters, and min_certainty a number from 0 to 1.")
    contents = Contents(named[1])
    cut = float(least) if contents == Contents.POOL else 0.0
    download_id = downloads.request_download(context().runtime, project_id, contents, named[2], cut)
    context().jobs.dispatch()
    return download_id


def send_download(project_id: int, file: downloads.ExportedFile) -> Response:
    record(context().runtime.store, project_id, f"Downloaded {file.name}.")
    response = send_file(io.BytesIO(file.data), as_attachment=True, download_name=file.name)
    notes = file.notes if len(file.notes) <= 6 else [*file.notes[:3], "...", *file.notes[-2:]]  # A header is small.
    response.headers["X-Tutee-Notes"] = json.dumps(notes)
    response.headers["Cache-Control"] = "no-store"
    return response
