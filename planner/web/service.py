"""What the routes share: the campaign, its views, and the writers' queue."""

import asyncio
import hashlib
import threading
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Annotated

from fastapi import Depends, Request, Response, UploadFile

from lab_data.errors import Refusal
from lab_data.records import File
from lab_data.tables import write_csv
from planner._util.tables import Record
from planner.campaign import Campaign
from planner.report.views import Views
from planner.workflow.weeks import local, week_of

_LOOK_EVERY_S = 2.0


class Service:
    def __init__(self, campaign: Campaign) -> None:
        self.campaign = campaign
        self.drop_trouble = ""
        """Why the last look at the drop folder failed, if it did."""
        self.writers = asyncio.Lock()
        self._views: Views | None = None

    def views(self) -> Views:
        """The views, with the plots already drawn, for as long as the campaign stays the same."""
        views = self._views
        if not (views and views.stamp == self.campaign.stamp()):
            views = self._views = Views(self.campaign)
        return views

    def state(self) -> str:
        """Changes whenever a page would. Open pages ask for it again and again."""
        campaign = self.campaign
        shown = campaign.stamp(), campaign.drop_folder.files(), self.drop_trouble, week_of()
        return hashlib.sha256(ascii(shown).encode()).hexdigest()[:16]

    def watch(self, stop: threading.Event) -> None:
        """Looks again and again, since network shares do not announce their files."""
        while not stop.wait(_LOOK_EVERY_S):
            try:
                self.campaign.drop_folder.collect()
                self.drop_trouble = ""
            except Exception as error:  # Shown on the page. The next look may succeed.
                self.drop_trouble = str(error)


async def _service(request: Request) -> Service:
    return request.app.state.service


Served = Annotated[Service, Depends(_service)]


async def _in_turn(service: Served) -> AsyncIterator[None]:
    # Waiting here takes no thread, so however many wait to write, readers still find one.
    async with service.writers:
        yield


WRITES = [Depends(_in_turn)]


def uploaded(upload: UploadFile) -> File:
    """The name is cut down to a label: no folders, and nothing unprintable."""
    name = (upload.filename or "").replace("\\", "/").rpartition("/")[2]
    name = "".join(filter(str.isprintable, name))[-200:] or "upload"
    if not (content := upload.file.read()):
        raise Refusal(f"{name} is empty. Save or export it again.")
    return File(name, content)


def typed(rows: Sequence[Mapping[str, object]]) -> File:
    """Typed results as a sheet, which passes the same checks as any other."""
    name = f"typed {local():%Y-%m-%d %H.%M.%S}"
    return File(name, write_csv(rows).encode(), is_form=len(rows) == 1)


def download(content: str, name: str, kind: str) -> Response:
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(content, media_type=kind, headers=headers)


def csv_download(rows: Sequence[Record], name: str) -> Response:
    # Without the byte-order mark, Excel misreads a melt's name that is not ASCII.
    return download("\ufeff" + write_csv(rows), f"{name}.csv", "text/csv")
