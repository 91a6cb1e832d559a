"""A fault of TLS is named at once."""

import ssl
import subprocess

import pytest

from fake_openai import FakeOpenAI
from harness import explained, write
from services import program


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Its certificate is signed by itself."""
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    make = """req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=test
        -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out own.pem"""
    subprocess.run([program("openssl"), *make.split()], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("own.pem", "key.pem")
    with FakeOpenAI(tls=tls) as fake:
        yield fake


@pytest.mark.parametrize(
    ("stale", "words", "mode"),
    [
        (None, "is not trusted: self", ()),
        (None, "is not trusted: self", ("--batch",)),
        ("SSL_CERT_FILE", "SSL_CERT_FILE=gone (which does not exist)", ()),
        ("SSL_CERT_FILE", "SSL_CERT_FILE=gone (which does not exist)", ("--batch",)),
        ("SSL_CERT_DIR", "SSL_CERT_DIR=gone (which does not exist)", ()),
    ],
)
def test_the_cause_is_named_and_the_advice_works(study, monkeypatch, stale, words, mode):
    if stale:
        monkeypatch.setenv(stale, "gone")
    result = study.cli("score", write(explained(1, claims=1)), *study.flags, *mode, "--patience", 1)
    assert (result.code, words in result.err) == (1, True), result.err
    assert study.status("set")["set_aside_usd"] == 0
    monkeypatch.setenv("SSL_CERT_FILE", "own.pem")
    assert study.cli("resume").code == 0
