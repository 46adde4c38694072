"""Who may do what. Every route needs the secret unless it is named in OPEN, so a new route starts out guarded."""

import hmac
import re
import secrets
import threading
from urllib.parse import parse_qs, quote, urlencode

from flask import Flask, Response, abort, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from edge_mnn.disk import write_whole
from edge_mnn.store.access import ensure_secret
from edge_mnn.store.paths import Home

OPEN = {"static", "login"}
COOKIE_SECONDS = 365 * 86400
OWN_ADDRESS = re.compile(r"/(?![/\\])[!-~]*")  # to a browser, //host and /\host are other sites
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def is_api() -> bool:
    return request.path.startswith("/api/")


class Guard:
    """A browser shows the secret once and gets a cookie of its own. A program sends the secret as a bearer token.

    Cookies are signed, and only those that were signed out are listed, so one can sign in even when the disk is full.
    """

    def __init__(self, app: Flask, home: Home) -> None:
        self._secret = ensure_secret(home)
        self._form_token = self._derive("form")
        # Cookies ignore the port, so two homes on one machine need two names.
        self._cookie_name = f"edge-mnn-{self._derive('name')[:8]}"
        self._signed_out_file, self._signing_out = home.root / "web-signed-out", threading.Lock()
        listed = self._signed_out_file.read_text("ascii", "ignore") if self._signed_out_file.exists() else ""
        self._signed_out = set(listed.split())
        app.before_request(self._check)
        app.after_request(self._finish)
        app.add_url_rule("/login", "login", self._login, methods=["GET", "POST"])
        app.add_url_rule("/logout", "logout", self._logout, methods=["POST"])

    def _check(self) -> ResponseReturnValue | None:
        if request.endpoint in OPEN:
            return None
        by_link = _same(request.args.get("key", ""), self._secret)
        scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
        by_secret = by_link or (scheme.lower() == "bearer" and _same(bearer.strip(), self._secret))
        if not by_secret and not self._session():
            return self._refusal("key" in request.args, _address_without_key() if request.method == "GET" else "/")
        g.admitted, g.form_token, g.give_cookie = True, self._form_token, by_link
        if request.method in ("GET", "HEAD"):
            if by_link and request.endpoint and "text/html" in request.headers.get("Accept", ""):
                return redirect(_address_without_key())  # out of the address bar
        elif not by_secret:
            # A browser may add the cookie to another site's request, but that site cannot read our pages.
            token = request.headers.get("X-Token") or request.form.get("token", "")
            if not _same(token, self._form_token):
                abort(403, "This request did not come from the page. Open the page again, and repeat it there.")
        return None

    def _session(self) -> str | None:
        """The name of the cookie's session, if that is one of ours and still open."""
        session, _, signature = request.cookies.get(self._cookie_name, "").partition(".")
        is_ours = _same(signature, self._derive(f"session {session}"))
        return session if is_ours and session not in self._signed_out else None

    def _login(self) -> ResponseReturnValue:
        if request.method != "POST":
            return render_template("login.html", wrong=False, target="/")
        typed, target = request.form.get("key", "").strip(), request.form.get("target", "")
        target = target if OWN_ADDRESS.fullmatch(target) else "/"
        (key, *_) = parse_qs(typed.partition("?")[2]).get("key", [typed])  # or the whole link
        if not _same(key, self._secret):
            return self._refusal(True, target)
        g.give_cookie = True
        return redirect(target, 303)

    def _logout(self) -> ResponseReturnValue:
        if session := self._session():
            with self._signing_out:
                self._signed_out.add(session)
                write_whole(self._signed_out_file, "\n".join(self._signed_out).encode())
        response = redirect(url_for("login"), 303)
        response.delete_cookie(self._cookie_name)
        response.headers["Clear-Site-Data"] = '"cache"'  # the pictures
        return response

    def _refusal(self, wrong: bool, target: str) -> ResponseReturnValue:
        headers = {"WWW-Authenticate": "Bearer"}
        if is_api():
            return {"error": "send the secret in the home's web-secret as `Authorization: Bearer SECRET`"}, 401, headers
        return render_template("login.html", wrong=wrong, target=target), 401, headers

    def _finish(self, response: Response) -> Response:
        if g.get("give_cookie"):
            session = self._session() or secrets.token_hex(12)
            cookie = f"{session}.{self._derive(f'session {session}')}"
            # Lax, because Strict would withhold the cookie when the link is opened from a mail or a chat.
            response.set_cookie(self._cookie_name, cookie, COOKIE_SECONDS, httponly=True, samesite="Lax")
        response.headers.update(HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    def _derive(self, purpose: str) -> str:
        return hmac.new(self._secret.encode(), purpose.encode(errors="replace"), "sha256").hexdigest()


def _address_without_key() -> str:
    rest = [pair for pair in request.args.items(multi=True) if pair[0] != "key"]
    return f"{quote(request.path)}?{urlencode(rest)}".rstrip("?")


def _same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode())
