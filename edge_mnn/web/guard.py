"""Who may do what. Every route needs the secret unless it is named in OPEN, so a new route starts out guarded."""

import hmac
from urllib.parse import parse_qs, urlencode

from flask import Flask, Response, abort, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

OPEN = {"static", "login"}
COOKIE_SECONDS = 365 * 86400
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """A browser shows the secret once and gets a cookie. A program sends it as a bearer token."""

    def __init__(self, app: Flask, secret: str) -> None:
        self._secret = secret
        self._cookie, self._form_token = self._derive("cookie"), self._derive("form")
        # Cookies ignore the port, so two homes on one machine need two names.
        self._cookie_name = f"edge-mnn-{self._derive('name')[:8]}"
        app.before_request(self._check)
        app.after_request(self._finish)
        app.add_url_rule("/login", "login", self._login, methods=["GET", "POST"])
        app.add_url_rule("/logout", "logout", self._logout, methods=["POST"])

    def _check(self) -> ResponseReturnValue | None:
        if request.endpoint in OPEN:
            return None
        by_link = _same(request.args.get("key", ""), self._secret)
        by_secret = by_link or _same(request.headers.get("Authorization", ""), f"Bearer {self._secret}")
        if not by_secret and not _same(request.cookies.get(self._cookie_name, ""), self._cookie):
            return self._refusal(wrong="key" in request.args)
        g.admitted, g.form_token, g.give_cookie = True, self._form_token, by_link
        if request.method in ("GET", "HEAD"):
            if by_link and request.endpoint and "text/html" in request.headers.get("Accept", ""):
                rest = [pair for pair in request.args.items(multi=True) if pair[0] != "key"]
                return redirect(f"{request.path}?{urlencode(rest)}".rstrip("?"))  # out of the address bar
        elif not by_secret and not _same(request.form.get("token", ""), self._form_token):
            # A browser may add the cookie to another site's request, but that site cannot read our pages.
            abort(403, "This request did not come from the review page. Open the page again, and repeat it there.")
        return None

    def _login(self) -> ResponseReturnValue:
        if request.method != "POST":
            return render_template("login.html", wrong=False)
        typed = request.form.get("key", "").strip()
        (key, *_) = parse_qs(typed.partition("?")[2]).get("key", [typed])  # or the whole link
        if not _same(key, self._secret):
            return self._refusal(wrong=True)
        g.give_cookie = True
        return redirect(url_for("readings.index"), 303)

    def _logout(self) -> ResponseReturnValue:
        response = redirect(url_for("login"), 303)
        response.delete_cookie(self._cookie_name)
        response.headers["Clear-Site-Data"] = '"cache"'  # the pictures
        return response

    def _refusal(self, wrong: bool) -> ResponseReturnValue:
        return render_template("login.html", wrong=wrong), 401, {"WWW-Authenticate": "Bearer"}

    def _finish(self, response: Response) -> Response:
        if g.get("give_cookie"):
            # Lax, because Strict would withhold the cookie when the link is opened from a mail or a chat.
            response.set_cookie(self._cookie_name, self._cookie, COOKIE_SECONDS, httponly=True, samesite="Lax")
        response.headers.update(HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    def _derive(self, purpose: str) -> str:
        return hmac.new(self._secret.encode(), purpose.encode(), "sha256").hexdigest()


def _same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode())
