"""The dashboard: plain pages and forms, served on loopback."""

import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, Protocol
from urllib.parse import parse_qsl

import polars as pl
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from tapmine.database.results import Results
from tapmine.errors import InputError
from tapmine.job.schema import Job
from tapmine.present.board import Board, Query, View
from tapmine.present.guard import LOOPBACK, Guard
from tapmine.present.pages import pages_of, render
from tapmine.present.views import card, leads
from tapmine.store.digests import code_digest

MAX_FORM_BYTES = 200_000
Answer = Callable[[Board, Query], Response]


class Project(Protocol):
    job: Job

    def results(self) -> Results: ...
    def card_key(self, card: str) -> int: ...
    def verdict(self, card: str, verdict: Any, note: str) -> object: ...
    def log_reveal(self, reason: object, what: str, card: str | None) -> None: ...


def _html(board: Board, name: str, title: str, view: View, status: int = 200) -> Response:
    is_running = board.results.workspace.is_locked()
    frame = {"board": board, "pages": pages_of(board), "is_running": is_running}
    return HTMLResponse(render("page", name=name, title=title, view=view, **frame), status)


def _message(board: Board, title: str, words: str, status: int) -> Response:
    return _html(board, "message", title, {"words": words}, status)


class Dashboard:
    def __init__(self, project: Project) -> None:
        self.project, self.board = project, Board(project.results(), project.job)

    def _current(self) -> Board:
        results = self.project.results()
        if results.catalog["manifest"] != self.board.results.catalog["manifest"]:
            self.board = Board(results, self.project.job)
        return self.board

    def _answer(self, answer: Answer, query: Query) -> Response:
        board = self.board
        try:
            board = self._current()
            try:
                return answer(board, query)
            except OSError, InputError, pl.exceptions.PolarsError:
                # A run deletes the old parts just after it publishes its own.
                if self._current() is board:
                    raise
                return answer(self.board, query)
        except (OSError, InputError) as error:
            status = 400 if isinstance(error, InputError) else 500
            return HTMLResponse(render("error", words=str(error)), status)
        except KeyError, pl.exceptions.PolarsError:
            if board.results.catalog["stages"]["places"]["depends_on"]["tapmine"] == code_digest():
                raise
            words = "Another version of tapmine made these results. Run the job again."
            return HTMLResponse(render("error", words=words), 409)

    def endpoint(self, answer: Answer) -> Callable[[Request], Awaitable[Response]]:
        async def respond(request: Request) -> Response:
            body = b""
            async for piece in request.stream():
                if len(body := body + piece) > MAX_FORM_BYTES:
                    return HTMLResponse(render("error", words="The note is too long."), 413)
            form = dict(parse_qsl(body.decode(errors="replace")))
            query = {**request.query_params, **form, **request.path_params}
            return await run_in_threadpool(self._answer, answer, query)

        return respond

    def page(self, board: Board, query: Query) -> Response:
        pages = pages_of(board)
        if (name := query["page_name"] or next(iter(pages))) not in pages:
            return _message(board, "No such page", "This job has no page at that address.", 404)
        return _html(board, name, pages[name].title, pages[name].view(board, query))

    def card(self, board: Board, query: Query, card_id: str | None = None) -> Response:
        view = card.view(board, card.key_of(board, query["card"]), query)
        return _html(board, "card", f"Card {view['card']}", view | {"card_id": card_id})

    def search(self, board: Board, query: Query) -> Response:
        """Take the words by POST and never repeat them, since they may be a raw id."""
        words = query.get("words", "").strip()
        with suppress(InputError):
            name = board.pseudonyms.name(self.project.card_key(words))
            card.key_of(board, name)
            if name != words.lower():
                board.desk.log("search", "by raw id", name)
            return RedirectResponse(f"/card/{name}", 303)
        if board.scope == "everyone" and (found := leads.view(board, {}, words))["rows"]:
            return _html(board, "leads", "Leads", found)
        hint = "Give a card's pseudonym or raw id, or part of a lead's pseudonym or reasons."
        return _message(board, "Nothing found", hint, 200)

    def verdict(self, board: Board, query: Query) -> Response:
        name = board.pseudonyms.name(card.key_of(board, query["card"]))
        self.project.verdict(name, query.get("verdict", ""), query.get("note", ""))
        return RedirectResponse(f"/card/{name}", 303)

    def reveal(self, board: Board, query: Query) -> Response:
        key = card.key_of(board, query["card"])
        self.project.log_reveal(query.get("reason"), "dashboard", board.pseudonyms.name(key))
        return self.card(board, query, board.results.card_ids(pl.Series([key], dtype=pl.UInt64))[0])


def build_app(dashboard: Dashboard, guard: Guard) -> Starlette:
    routes = [
        Route(path, dashboard.endpoint(answer), methods=[method])
        for method, path, answer in (
            ("POST", "/search", dashboard.search),
            ("POST", "/card/{card}/verdict", dashboard.verdict),
            ("POST", "/card/{card}/reveal", dashboard.reveal),
            ("GET", "/card/{card}", dashboard.card),
            ("GET", "/{page_name:path}", dashboard.page),
        )
    ]
    return Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, dispatch=guard)])


def serve(project: Project, port: int, announce: Callable[[str], object]) -> None:
    """Serve until interrupted. `announce` is given the address, token included."""
    dashboard = Dashboard(project)
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise InputError(f"Port {port}: {error.strerror}. Choose another with --port.") from None
    with listener, suppress(KeyboardInterrupt):
        guard = Guard(listener.getsockname()[1])
        # An access log would hold the token.
        config = uvicorn.Config(build_app(dashboard, guard), access_log=False, log_level="error")
        announce(guard.address)
        uvicorn.Server(config).run([listener])
