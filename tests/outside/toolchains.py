"""cargo, npm and pytest work inside the sandbox, where they cannot write outside the workspace.

Usage: PYTHON_WITH_PYTEST tests/outside/toolchains.py PATH_TO_WRENCH
"""

import json
import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from checks import PATIENCE, expect, expect_in, paths, run


@dataclass
class Project:
    wrench: Path
    scratch: Path

    def confined(self, line: str, files: dict[str, str]) -> str:
        """The toolchains live in the real home folder, so the real environment is passed on."""
        work = self.scratch / "work"
        for name, text in files.items():
            (work / name).parent.mkdir(parents=True, exist_ok=True)
            (work / name).write_text(text)
        call = json.dumps({"command": f"! touch {self.scratch}/escaped && {line}"})
        done = subprocess.run(
            [self.wrench, "tool", "call", "bash", call],
            cwd=work,
            env=os.environ | {"WRENCH_HOME": str(self.scratch / "home"), "CARGO_TARGET_DIR": "target"},
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            check=False,
        )
        # A test's server that lives long enough is forwarded, with a notice.
        errors = [line for line in done.stderr.splitlines() if "A command's" not in line]
        expect((done.returncode, errors), (0, []))
        return done.stdout


def cargo_builds_and_tests(project: Project) -> None:
    files = {
        "Cargo.toml": '[package]\nname = "sum"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "#[test]\nfn adds() { assert_eq!(1 + 1, 2) }\n",
    }
    expect_in("1 passed", project.confined("cargo test --offline", files))


def npm_installs_a_local_package_and_runs_a_server_test(project: Project) -> None:
    test = """const server = require("http").createServer((_, reply) => reply.end(require("word")));
        server.listen(0, "127.0.0.1", async () => {
          console.log(await (await fetch(`http://127.0.0.1:${server.address().port}`)).text());
          process.exit();
        });"""
    files = {
        "package.json": json.dumps({"scripts": {"test": "node test.js"}, "dependencies": {"word": "file:word"}}),
        "word/package.json": json.dumps({"name": "word", "version": "1.0.0"}),
        "word/index.js": 'module.exports = "mar" + "malade";',
        "test.js": test,
    }
    expect_in("marmalade", project.confined("npm install --offline --no-audit && npm test", files))


def pytest_uses_temporary_folders_and_process_pools(project: Project) -> None:
    test = """import multiprocessing
def test_pool(tmp_path):
    (tmp_path / "file").write_text("x")
    with multiprocessing.Pool(2) as pool:
        assert pool.map(abs, [-1]) == [1]
"""
    expect_in("1 passed", project.confined(f"{shlex.quote(sys.executable)} -m pytest", {"test_it.py": test}))


if __name__ == "__main__":
    (wrench,) = paths(1, __doc__)
    checks = [
        cargo_builds_and_tests,
        npm_installs_a_local_package_and_runs_a_server_test,
        pytest_uses_temporary_folders_and_process_pools,
    ]
    sys.exit(run(checks, lambda scratch: Project(wrench, scratch)))
