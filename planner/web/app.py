"""Puts the service together: its guard, routes, assets and errors."""

import mimetypes
from importlib import metadata

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from lab_data.errors import Refusal
from planner.campaign import Campaign
from planner.web import api, forms
from planner.web.guard import Guard
from planner.web.pages import alloys, overview, rendering, results
from planner.web.service import Service


def create_app(campaign: Campaign, token: str | None = None) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from the network, so they are off.
    app = FastAPI(
        title="alloy-planner",
        version=metadata.version("alloy-planner"),
        description='Bad input is answered with status 400 or 422 and `{"detail": MESSAGE}`.',
        docs_url=None,
        redoc_url=None,
    )
    app.state.service = Service(campaign)
    app.middleware("http")(Guard(token, campaign.config.service.upload_limit_mb))
    for module in (api, overview, results, alloys):
        app.include_router(module.router)
    # Windows takes these from its registry, where a wrong one makes browsers block the file.
    mimetypes.add_type("text/javascript", ".js")
    mimetypes.add_type("text/css", ".css")
    assets = StaticFiles(packages=[("planner.web", "static"), ("planner.report", "static")])
    app.mount("/static", assets)

    @app.exception_handler(Refusal)
    def refused(request: Request, refusal: Refusal) -> Response:
        if request.url.path.startswith(api.router.prefix):
            return JSONResponse({"detail": str(refusal)}, 400)
        if "text/html" in request.headers.get("accept", ""):
            return rendering.render("refused.html", 400, message=str(refusal))
        return JSONResponse({"detail": rendering.for_page(str(refusal))}, 400)

    @app.exception_handler(RequestValidationError)
    def malformed(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        if not request.url.path.startswith(api.router.prefix):
            return refused(request, forms.refusal(first))
        place = ".".join(map(str, first["loc"][1:] or first["loc"]))
        return JSONResponse({"detail": f"{place}: {first['msg']}."}, 422)

    return app
