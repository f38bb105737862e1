local kit = require("../fixtures/kit")

local BOM = utf8.char(0xFEFF)
local A = "# one, in a comment\n😀é def one\ndef two\n"
local B = `{BOM}uses one\r\nsame\r\n😀 uses one, uses two\n`
local RENAME = { action = "rename", path = "a.toy", symbol = "one", new_name = "uno" }

local function project(t)
	kit.serve(t, "pull")
	t.write("a.toy", A)
	t.write("sub dir/b.toy", B)
end

local function fails(t, args, part)
	t.fails(function()
		t.call("lsp", args)
	end, part)
end

local function expect_unchanged(t)
	t.equal({ t.read("a.toy"), t.read("sub dir/b.toy") }, { A, B })
end

return {
	["the tool is deferred, and gives outlines, definitions and references"] = function(t)
		project(t)
		kit.turn(t)
		t.contains(t.requests[1].system, "lsp: A file's outline, or a symbol's definition, references or rename")
		t.equal(t.call("lsp", { action = "outline", path = "a.toy" }), "2 function one\n3 function two")
		local definition = { action = "definition", path = "sub dir/b.toy", line = 3, symbol = "one" }
		t.equal(t.call("lsp", definition), "a.toy:2: 😀é def one")
		local text, data = t.call("lsp", { action = "references", symbol = "one", path = "" })
		t.equal(text, "a.toy:2: 😀é def one\nsub dir/b.toy:1: uses one\nsub dir/b.toy:3: 😀 uses one, uses two")
		t.equal(data.summary, "3 places")
	end,

	["with no path, a symbol is looked for where its holder is declared"] = function(t)
		project(t)
		t.write("c.toy", "class Holder\ndef two")
		t.contains(t.call("lsp", { action = "definition", symbol = "Holder.two" }), "c.toy:2: def two")
		t.contains(t.call("lsp", { action = "rename", symbol = "one", new_name = "uno" }), "3 places in 2 files")
	end,

	["a question waits until the server has loaded the project"] = function(t)
		kit.serve(t, "rust-analyzer")
		t.write("a.toy", "def one")
		t.equal(t.call("lsp", { action = "outline", path = "a.toy" }), "1 function one")
	end,

	["a wrong call is told the cure"] = function(t)
		project(t)
		t.write("twice.toy", "def x\ndef x\ndef two")
		fails(t, { action = "outline" }, "needs `path`")
		fails(t, { action = "definition", path = "a.toy", line = 2 }, "needs `symbol`")
		fails(t, { action = "rename", path = "a.toy", symbol = "one" }, "needs `new_name`")
		fails(t, { action = "outline", path = "a.txt" }, "only for .toy")
		fails(t, { action = "outline", path = "none.toy" }, "is missing")
		fails(t, { action = "outline", path = "../a.toy" }, "only files under")
		fails(t, { action = "definition", path = "a.toy", symbol = "on" }, "is not in")
		fails(t, { action = "definition", path = "a.toy", symbol = "one", line = 3 }, "but on 1, 2")
		fails(t, { action = "references", path = "twice.toy", symbol = "x" }, "on lines 1, 2; give `line`")
		fails(t, { action = "references", symbol = "two" }, "give `path`: a.toy, twice.toy")
	end,

	["a rename keeps BOM and line endings, and is undone as one"] = function(t)
		project(t)
		local told = kit.turn(t, { name = "lsp", args = RENAME })
		t.equal(told, "Renamed to uno at 3 places in 2 files:\na.toy: 1 place\nsub dir/b.toy: 2 places")
		t.equal(t.read("a.toy"), "# one, in a comment\n😀é def uno\ndef two\n")
		t.equal(t.read("sub dir/b.toy"), `{BOM}uses uno\r\nsame\r\n😀 uses uno, uses two\n`)
		t.command("/undo")
		expect_unchanged(t)
	end,

	["a rename finds its line where another one holds the same text"] = function(t)
		kit.serve(t, "pull")
		t.write("a.toy", "def one_more\nx\ndef one\ny")
		t.call("lsp", RENAME)
		t.equal(t.read("a.toy"), "def one_more\nx\ndef uno\ny")
	end,

	["a guard that refuses one file of a rename stops all of it"] = function(t)
		project(t)
		t.mount(
			"guard",
			[[return { permissions = { guard = true }, apply = function(ctx)
				ctx.on("tools/pre-execute", function(call)
					if call.name == "edit" and call.args.path:find("b.toy") and call.args.new:find("uno") then
						return { kind = "deny", reason = "b is frozen" }
					end
				end)
			end }]]
		)
		fails(t, RENAME, "b is frozen")
		expect_unchanged(t)
	end,

	["read-only mode allows questions, but no rename"] = function(t)
		project(t)
		t.agent.set_permissions("read-only")
		t.contains(t.call("lsp", { action = "definition", symbol = "two" }), "a.toy:3")
		fails(t, RENAME, "read-only")
		expect_unchanged(t)
	end,

	["a rename that could not be finished is not begun"] = function(t)
		project(t)
		fails(t, { action = "rename", path = "a.toy", symbol = "one", new_name = "moved" }, "move or delete a file")
		t.write("sub dir/b.toy", "earlier")
		t.call("read", { path = "sub dir/b.toy" })
		t.write("sub dir/b.toy", B)
		fails(t, RENAME, "read again what has changed: sub dir/b.toy")
		expect_unchanged(t)
	end,
}
