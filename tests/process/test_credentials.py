"""Which values hold a password, and the spellings in which a secret is masked."""

import base64
import json
import textwrap
from urllib.parse import quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from autocode.process.connection_strings import passwords_in
from autocode.process.credentials import Mask, is_credential

PASSWORD = "Vx81kqTz04mw"
secrets = st.text("abcdefXYZ0123456789?>~é", min_size=6, max_size=40).filter(lambda text: len(set(text)) > 4)


@pytest.mark.parametrize(
    "form",
    [
        *("postgres://app:%s@db.invalid/shop", "redis://:%s@db.invalid", "mongodb://app:%s@a.invalid:1,b.invalid:2/x"),
        *("https://%s@pkg.invalid/simple", "git+https://%s:x-oauth-basic@git.invalid/a", "https://%s:@pkg.invalid"),
        *("smtp://me@mail.invalid:%s@smtp.invalid", "https://a.invalid/simple https://me:%s@b.invalid/simple"),
        *("postgres://db.invalid/shop?user=app&password=%s&sslmode=require", "https://api.invalid/v1?key=%s#top"),
        *("https://api.invalid/?access_token=%s", "https://blob.invalid/a?sv=2022&sig=%s&se=1"),
        *("jdbc:mysql://db.invalid/shop?password=%s", "jdbc:sqlserver://db.invalid;user=app;password=%s;encrypt=true"),
        *("jdbc:db2://db.invalid/shop:password=%s;", "jdbc:oracle:thin:app/%s@db.invalid:1521:shop"),
        *("host=db.invalid password=%s user=app", "host=db.invalid password = '%s'", "password=%s host=db.invalid"),
        *("Server=db.invalid; User Id=app; Password=%s;", "Driver={SQL};UID=app;PWD={%s}", "Pwd=%s;Server=db.invalid"),
        *(
            "AccountName=shop;AccountKey=%s;EndpointSuffix=x",
            "Endpoint=sb://x/;SharedAccessKeyName=a;SharedAccessKey=%s",
        ),
        *("cache.invalid:6380,password=%s,ssl=True", "dbi:Pg:dbname=shop;password=%s"),
        *("app:%s@tcp(db.invalid:3306)/shop", "app:%s@unix(/run/mysql.sock)/shop", "app:%s@/shop"),
        *("app/%s@//db.invalid/shop", "app/%s@db.invalid:1521/shop", "app:%s@proxy.invalid:8080"),
        *('{"db": {"user": "app", "password": "%s"}}', '{"client_secret":"%s"}', "{'password': '%s'}"),
        *("-Xmx1g -Dssl.trustStorePassword=%s -ea", "--user app --password %s", "Authorization=Bearer %s"),
    ],
)
def test_a_password_inside_a_value_makes_a_credential_and_is_masked_alone(form):
    assert is_credential("TARGET", form % PASSWORD)
    assert Mask({"TARGET": form % PASSWORD}).text(f"db.invalid refused {PASSWORD}") == "db.invalid refused [TARGET]"


@pytest.mark.parametrize(
    "value, password",
    [
        ("postgres://app:p@ss/w0rd@db.invalid/shop", "p@ss/w0rd"),
        ("postgres://app:p@ssw0rd@db.invalid/shop", "p@ssw0rd"),
        ("s3://id:ab/cd+ef12@bucket", "ab/cd+ef12"),
        ("postgres://db.invalid/?password=a+b%26c123", "a b&c123"),
        (r"password='it\'s a secret' host=x", "it's a secret"),
        ("Server=x;Password=two words;Timeout=3", "two words"),
        ("Server=x;PWD={a;b}}c123}", "a;b}c123"),
        ('Server=x;Password="a;""b""123"', 'a;"b"123'),
        (r'{"password": "caf\u00e9\n123"}', "café\n123"),
        ("app:a@b:c/d123@tcp(db.invalid)/shop", "a@b:c/d123"),
        ("scott/tiger123@orcl", "tiger123"),
    ],
)
def test_a_password_is_read_as_its_driver_reads_it(value, password):
    assert password in passwords_in("DB_LOGIN", value)


@pytest.mark.parametrize(
    "value",
    [
        *("git@host.invalid:a/b.git", "ssh://git@host.invalid:22/a", "https://jane.doe@host.invalid/a", "me@x.invalid"),
        *("postgres://application1@db.invalid/shop?sslmode=require&passfile=/x", "http://localhost:4873/@scope/a"),
        *("actions/checkout@v4", "python:3.12@sha256:0123abcd", "mailto:me@x.invalid", "npm:left-pad@1.3.0"),
        *("rs=0:*.sig=00;36:*.key=01;31:*.pass=0", "unix:path=/run/user/1000/bus,guid=0123456789abcdef"),
        *("--max-tokens=4096 --bypass=cache", "password=${DB_PASSWORD}", "[sudo] password: ", "env PWD=/ make"),
        *(
            "Server=x;Integrated Security=true",
            '{"password": ""}',
            "https://a.invalid/?key=name",
            "Basic authentication",
        ),
        *("http://a.invalid:80,http://b.invalid/@x", "http://[::1]:8080/a@b", r"\u@\h:\w\$ ", "/opt/node@20/bin:/bin"),
    ],
)
def test_an_ordinary_value_is_no_credential(value):
    assert not is_credential("TARGET", value)


@given(st.text("ab:/@=;&?'\"{}\\ ,(\n", max_size=30), st.sampled_from(["", "password=", "://", '"pwd":']))
def test_any_value_can_be_read_and_masked(text, middle):
    value = text[:10] + middle + text[10:]
    assert all(passwords_in("DB", value))
    assert Mask({"DB": value}, [("A", value)]).text("plain text") == "plain text"


@given(secrets, st.binary(max_size=70), st.binary(max_size=5), st.booleans(), st.sampled_from([16, 64, 76, 999]))
def test_no_secret_can_be_decoded_from_masked_base64(secret, before, after, url_safe, width):
    encoded = (base64.urlsafe_b64encode if url_safe else base64.b64encode)(before + secret.encode() + after).decode()
    lines = [encoded[at : at + width] for at in range(0, len(encoded), width)]
    for line_break in ("\n", "\r\nE    ", "\\n", " "):
        masked = Mask({"KEY": secret}).text(line_break.join(lines)).replace(line_break, "")
        left = len(masked.replace("[KEY]", ""))
        assert left <= len(encoded) - (len(secret.encode()) * 8 // 6 - 1)


@pytest.mark.parametrize(
    "spell",
    [
        *(bytes.hex, lambda data: data.hex().upper(), lambda data: data.hex(" "), lambda data: str(list(data))[1:-1]),
        *(quote_plus, lambda data: json.dumps(json.dumps(data.decode()))[3:-3]),
    ],
)
def test_hex_and_other_spellings_are_masked(spell):
    assert Mask({"KEY": 'a "b"/c<7'}).text("<" + spell(b'a "b"/c<7') + ">") == "<[KEY]>"


def test_a_secret_that_is_both_encoded_and_shortened_is_masked():
    encoded = base64.b64encode(f"api:{PASSWORD * 2}".encode()).decode()
    assert Mask({"KEY": PASSWORD * 2}).text(f"'{encoded[:12]}...{encoded[-8:]}'").count("[KEY]") == 1
    assert set(Mask({"KEY": PASSWORD}).text(textwrap.fill(PASSWORD.encode().hex(), 20)).split()) == {"[KEY]"}


def test_the_ordinary_parts_of_a_setting_garble_nothing(tmp_path):
    settings = {
        "API": "https://verification.invalid/v1",
        "STORE": f"{tmp_path}/data.db",
        "NOTE": "correct-horse-staple",
    }
    mask, plain = Mask({}, settings.items()), f"https://other.invalid verification in {tmp_path}/a.py, correct-horse"
    assert mask.text(plain) == plain
    assert mask.text(" ".join(settings.values()) + " 'correct...staple'") == "[API] [STORE] [NOTE] '[NOTE]'"


def test_a_short_password_is_masked_where_it_is_plainly_one():
    mask = Mask({"PIN_KEY": "4821", "DB": "postgres://app:abc@db.invalid"})
    assert mask.text("PIN_KEY=4821, 4821 abc, mysql://x:abc@y") == "[PIN_KEY], 4821 abc, mysql://x[DB]y"
