"""Drives the lsp bundle's presets against basedpyright and typescript-language-server, in the sandbox.

Usage: python3 tests/outside/language_servers.py PATH_TO_WRENCH FOLDER_WITH_THE_SERVERS
"""

import os
import sys
from pathlib import Path

from checks import expect, expect_in, paths, run
from mcp_harness import Home, Json

BOM = "\ufeff"


class Project(Home):
    """One session, in which an edit waits for as long as the server takes."""

    def __init__(self, wrench: Path, servers: Path, scratch: Path) -> None:
        super().__init__(wrench, scratch)
        self.work = self.work.rename(scratch / "my wörk")
        self.env |= {"PATH": f"{servers}{os.pathsep}{self.env['PATH']}", "WRENCH_LSP_PRESETS": "true"}
        self.declare('[[row]]\nid = "lsp"\nconfig.wait = 240000\n')
        self.session = self.open()

    def write(self, name: str, text: str) -> None:
        (self.work / name).write_bytes(text.encode())

    def read(self, name: str) -> str:
        return (self.work / name).read_bytes().decode()

    def step(self, tool: str, **args: object) -> str:
        """Has the model make one call, and returns all that its next request added."""
        call: tuple[str, Json] = (tool, args)
        self.model.calls = [call]
        self.session.ask("session/prompt", text="go")
        before, after = (request["messages"] for request in self.model.requests[-2:])
        return "\n".join(message["content"] for message in after[len(before) + 1 :])


def basedpyright_follows_a_session(project: Project) -> None:
    shapes = 'def area(side: int) -> int:\n    return side * side\n\n\nold: int = "wrong before"\n'
    main = f'{BOM}from shapes import area\r\n\r\nprint("😀", area(2))\r\n'
    project.write("shapes.py", shapes)
    project.write("main é.py", main)

    told = project.step("edit", path="shapes.py", old="    return side * side", new="    # moved\n    return sid")
    expect_in('basedpyright-langserver reports 1 new error:\nshapes.py:3: "sid" is not defined', told)
    expect(project.step("edit", path="shapes.py", old="return sid", new="return side"), "Edited shapes.py at line 3.")

    expect(project.step("lsp", action="outline", path="shapes.py"), "1-3 function area\n6 variable old")
    told = project.step("lsp", action="definition", path="main é.py", line=3, symbol="area")
    expect(told, "shapes.py:1: def area(side: int) -> int:")

    project.step("bash", command="printf 'import shapes\\nshapes.area(1)\\n' > late.py")
    expect_in("late.py:2: shapes.area(1)", project.step("lsp", action="references", symbol="area"))

    told = project.step("lsp", action="rename", path="shapes.py", symbol="area", new_name="surface")
    expect(told.splitlines()[0], "Renamed to surface at 4 places in 3 files:")
    expect("error" in told, False)
    expect(project.read("main é.py"), main.replace("area", "surface"))
    project.session.command("/undo")
    expect(project.read("main é.py"), main)

    project.step("read", path="shapes.py")
    told = project.step("edit", path="shapes.py", old="side: int", new="side: int, other: int")
    expect_in('main é.py:3: Argument missing for parameter "other"', told)
    expect(project.session.shown("notice"), "")


def typescript_language_server_follows_a_session(project: Project) -> None:
    shapes = 'export function area(side: number) {\n  return side * side;\n}\nexport const old: number = "wrong";\n'
    main = f'{BOM}import {{ area }} from "./shapes";\r\n\r\nexport const pair = ["😀", area(2)];\r\n'
    project.write("tsconfig.json", '{"compilerOptions": {"strict": true, "lib": ["es5"], "types": []}}')
    project.write("shapes.ts", shapes)
    project.write("main é.ts", main)

    told = project.step("edit", path="shapes.ts", old="  return side * side", new="  // moved\n  return nope")
    expect_in("typescript-language-server reports 1 new error:\nshapes.ts:3: Cannot find name 'nope'.", told)
    expect(project.step("edit", path="shapes.ts", old="nope", new="side"), "Edited shapes.ts at line 3.")

    expect(project.step("lsp", action="outline", path="shapes.ts"), "1-4 function area\n5 constant old")
    expect_in("main é.ts:3: export const pair", project.step("lsp", action="references", symbol="area"))

    told = project.step("lsp", action="rename", path="shapes.ts", symbol="area", new_name="surface")
    expect(told, "Renamed to surface at 3 places in 2 files:\nmain é.ts: 2 places\nshapes.ts: 1 place")
    expect(project.read("main é.ts"), main.replace("area", "surface"))
    told = project.step("lsp", action="definition", path="main é.ts", line=3, symbol="surface")
    expect(told, "shapes.ts:1: export function surface(side: number) {")

    told = project.step("bash", command="sed -i 's/side: number/side: string/' shapes.ts")
    expect_in("main é.ts:3: Argument of type 'number' is not assignable to parameter of type 'string'.", told)
    expect(project.session.shown("notice"), "")


if __name__ == "__main__":
    wrench, servers = paths(2, __doc__)
    checks = [basedpyright_follows_a_session, typescript_language_server_follows_a_session]
    sys.exit(run(checks, lambda scratch: Project(wrench, servers, scratch)))
