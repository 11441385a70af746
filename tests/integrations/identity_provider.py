"""An OpenID Connect provider on loopback, as strict as a real one. Whoever `person` describes is signed in."""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote_plus, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

CLIENT, SECRET = "citewell", "a secret: with+signs"


def new_key():
    return rsa.generate_private_key(65537, 2048)


class IdentityProvider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.key, self.codes = f"http://127.0.0.1:{self.server_port}", new_key(), {}
        self.reset()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reset(self):
        self.person, self.userinfo, self.signing = {"sub": secrets.token_hex(8)}, {}, (self.key, "RS256")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, url = self.server, urlsplit(self.path)
        if url.path == "/.well-known/openid-configuration":
            paths = ("authorization_endpoint", "token_endpoint", "userinfo_endpoint", "jwks_uri")
            self.reply(200, {"issuer": provider.url} | {path: f"{provider.url}/{path}" for path in paths})
        elif url.path == "/jwks_uri":
            key = jwt.algorithms.RSAAlgorithm.to_jwk(provider.key.public_key(), as_dict=True)
            self.reply(200, {"keys": [key | {"kid": "one"}]})
        elif url.path == "/userinfo_endpoint":
            self.reply(200, {"sub": provider.person["sub"]} | provider.userinfo)
        else:
            asked, code = dict(parse_qsl(url.query)), secrets.token_hex(8)
            provider.codes[code] = asked
            self.reply(302, {}, f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}")

    def do_POST(self):
        provider, form = self.server, dict(parse_qsl(self.rfile.read(int(self.headers["content-length"])).decode()))
        client = [
            unquote_plus(part) for part in base64.b64decode(self.headers["authorization"][6:]).decode().split(":")
        ]
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode()
        asked = provider.codes.pop(form["code"], {})
        proven = (asked.get("code_challenge"), asked.get("redirect_uri")) == (challenge[:-1], form["redirect_uri"])
        if client != [CLIENT, SECRET] or not proven:
            return self.reply(400, {"error": "invalid_grant"})
        claims = {"iss": provider.url, "aud": CLIENT, "exp": int(time.time()) + 60, "nonce": asked["nonce"]}
        key, algorithm = provider.signing
        token = jwt.encode(
            claims | provider.person, key and jwt.Key.load(key, algorithm), algorithm, headers={"kid": "one"}
        )
        return self.reply(200, {"id_token": token, "access_token": "access"})

    def reply(self, status, body, location=""):
        self.send_response(status)
        self.send_header("Location", location)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
