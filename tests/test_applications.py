"""Two applications, set up as their developers would. After `init` and what `doctor` prints, three everyday changes
get the right verdict at the first run. These tests need package indexes, and the first needs PostgreSQL."""

import glob
import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.project import BIN
from tests.support.tools import missing, program

pytestmark = pytest.mark.packaging
REACHES_AN_INDEX = re.compile(r"(pip|npm_config|ssl_cert|node_extra_ca|requests_ca)_|.*_proxy$", re.IGNORECASE)


@pytest.fixture
def developer(project):
    """A shell with no environment active."""
    project.env |= {name: value for name, value in os.environ.items() if REACHES_AN_INDEX.match(name)}
    project.env["PATH"] = os.environ["PATH"].replace(f"{BIN}:", "")
    return project


def adopt(project):
    """Runs `init` and `doctor`, and commits the settings. Returns the lines that `doctor` asked for."""
    assert project.autocode("init").code == 0
    said = project.autocode("doctor").out
    cures = re.findall(r"^ +([a-z-]+ = .*\n)", said, re.MULTILINE)
    assert cures or "passes in a scratch checkout" in said, said
    project.write({"autocode.toml": (project.root / "autocode.toml").read_text() + "".join(cures)})
    project.sh("rm criteria.json && git add -A && git commit -qm settings")
    return cures


def verified(project, verdict, naming=""):
    done = project.autocode("verify", "--auto", "--json").expect(verdict, naming)
    project.sh("git add -A && git commit -qm next")
    return done.json


@pytest.fixture
def database():
    """The URL of a server of our own, which asks for a password."""
    initdb = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default=None)
    programs = Path(initdb or missing("PostgreSQL")).resolve().parent
    user = "nobody" if os.getuid() == 0 else None  # the server refuses to run as root
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:

        def run(name, *arguments):
            argv = [programs / name, "-D", "data", *arguments]
            subprocess.run(argv, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text("made-up-password")
        shutil.chown(folder, user or os.getuid())
        run("initdb", "-U", "shop", "--pwfile", "password", "-A", "scram-sha-256", "--no-sync", "-E", "UTF8")
        run("pg_ctl", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k {folder} -F", "start")
        yield f"postgres://shop:made-up-password@127.0.0.1:{port}/postgres"
        run("pg_ctl", "-m", "immediate", "stop")


ORDER_TESTS = """\
from django.test import TestCase

from orders.models import Order
from orders.totals import total
from orders.versions import newest


class Orders(TestCase):
    def test_no_orders_total_nothing(self):
        self.assertEqual(total(), 0)

    def test_an_odd_client_version_is_the_oldest(self):
        Order.objects.create(cents=1, client="nightly")
        Order.objects.create(cents=1, client="1.2")
        self.assertEqual(newest(), "1.2")
"""
REFUND_TEST = """
    def test_a_refund_lowers_the_total(self):
        Order.objects.create(cents=500)
        Order.objects.create(cents=-200)
        self.assertEqual(total(), 300)
"""
DJANGO = {
    ".gitignore": ".venv/\n.env\n__pycache__/\n",
    "requirements.txt": "Django==5.2.1\ndj-database-url==2.3.0\npackaging==21.3\npsycopg2-binary\npython-dotenv\n",
    "manage.py": "import os\nimport sys\n\nfrom django.core.management import execute_from_command_line\n\n"
    'os.environ.setdefault("DJANGO_SETTINGS_MODULE", "settings")\nexecute_from_command_line(sys.argv)\n',
    "settings.py": "import os\n\nimport dj_database_url\nimport dotenv\n\ndotenv.load_dotenv()\n"
    'SECRET_KEY = os.environ["SECRET_KEY"]\nDATABASES = {"default": dj_database_url.config()}\n'
    'INSTALLED_APPS = ["orders"]\nDEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"\n',
    "orders/__init__.py": "",
    "orders/models.py": "from django.db import models\n\n\nclass Order(models.Model):\n"
    "    cents = models.IntegerField()\n    client = models.TextField()\n",
    "orders/totals.py": "from orders.models import Order\n\n\ndef total():\n"
    "    return sum(abs(order.cents) for order in Order.objects.all())\n",
    "orders/versions.py": "from packaging.version import parse\n\nfrom orders.models import Order\n\n\ndef newest():\n"
    "    return max((order.client for order in Order.objects.all()), key=parse)\n",
    "orders/tests.py": ORDER_TESTS,
}


def test_a_django_application_on_postgresql(developer, database):
    app = developer.start(DJANGO).write({".env": "SECRET_KEY=made-up-signing-key\n"})
    app.env["DATABASE_URL"] = database
    app.sh(f"{BIN}/python -m venv .venv && .venv/bin/pip install -qr requirements.txt")
    app.sh(".venv/bin/python manage.py makemigrations orders && .venv/bin/python manage.py test")
    assert adopt(app) == ['pass-env = ["DATABASE_URL"]\n']

    app.write({"orders/tests.py": ORDER_TESTS + REFUND_TEST}).sh(
        "sed -i 's/abs(order.cents)/order.cents/' orders/t*.py"
    )
    assert verified(app, "PASS")["proof_kind"] == "bugfix"

    app.sh("git mv orders/totals.py orders/sums.py && sed -i 's/orders.totals/orders.sums/' orders/tests.py")
    assert verified(app, "PASS")["proof_kind"] == "preserve"

    app.sh("sed -i 's/==21.3/==22.0/' requirements.txt && .venv/bin/pip install -qr requirements.txt")
    verified(app, "FAIL", "test_an_odd_client_version_is_the_oldest")


def package(name, **more):
    options = {"outDir": "dist", "rootDir": "src", "composite": True, "module": "nodenext", "skipLibCheck": True}
    references = [{"path": "../time"}] if name == "api" else []
    manifest = {"name": f"@shop/{name}", "version": "1.0.0", "main": "dist/index.js", **more}
    return {
        f"packages/{name}/package.json": json.dumps(manifest, indent=2),
        f"packages/{name}/tsconfig.json": json.dumps({"compilerOptions": options, "references": references}),
    }


def api_tests(*rows):
    head = "const test = require('node:test');\nconst assert = require('node:assert');\n"
    head += "const { expiry } = require('@shop/api');\nconst { clamp } = require('@shop/time/dist/clamp');\n"
    tests = (f"\ntest('{name}', () => {{\n  assert.strictEqual({claim});\n}});\n" for name, claim in rows)
    return {"test/api.test.js": head + "".join(tests)}


ROWS = [("an hour", "expiry(0, '1h'), 3600000"), ("clamps", "clamp(-1), 0")]
WORKSPACE = {
    ".gitignore": "node_modules/\ndist/\n*.tsbuildinfo\n",
    "package.json": json.dumps(
        {
            "private": True,
            "workspaces": ["packages/*"],
            "scripts": {"build": "tsc -b packages/api", "test": "node --test"},
            "devDependencies": {"typescript": "5.9.3", "@types/ms": "0.7.34"},
        },
        indent=2,
    ),
    **package("time", dependencies={"ms": "2.0.0"}),
    **package("api", dependencies={"@shop/time": "1.0.0"}),
    "packages/time/src/clamp.ts": "export function clamp(n: number): number {\n  return Math.max(n, 0);\n}\n",
    "packages/time/src/index.ts": "import ms from 'ms';\nimport { clamp } from './clamp';\n\n"
    "export function span(text: string): number {\n  return clamp(ms(text));\n}\n",
    "packages/api/src/index.ts": "import { span } from '@shop/time';\n\n"
    "export function expiry(now: number, life: string): number {\n  return span(life) - now;\n}\n",
    **api_tests(*ROWS),
}


def test_a_typescript_workspace_with_a_build(developer):
    program("npm")
    app = developer.start(WORKSPACE)
    app.sh("npm install --no-audit && npm run build && npm test")
    assert adopt(app) == []

    rows = [*ROWS, ("counts from now", "expiry(5, '1s'), 1005")]
    app.write(api_tests(*rows)).sh("sed -i 's/ - now/ + now/' packages/api/src/index.ts")
    assert verified(app, "PASS")["proof_kind"] == "bugfix"

    app.write(api_tests(*rows, ("a week", "expiry(0, '1w'), 604800000"))).sh("npm install -E -w @shop/time ms@2.1.3")
    assert verified(app, "PASS")["proof_kind"] == "bugfix"

    app.sh("git mv packages/time/src/{clamp,limits}.ts && sed -i 's,/clamp,/limits,' packages/time/src/index.ts test/*")
    assert verified(app, "PASS")["proof_kind"] == "preserve"
