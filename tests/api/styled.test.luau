local styled = require("@wrench/styled")

local function texts(lines)
	local plain = {}
	for index, line in lines do
		plain[index] = styled.plain(line)
	end
	return plain
end

--- The texts of the spans of `line` that have this role.
local function having(line, role)
	local found = {}
	for _, span in line do
		if table.find(string.split(span.style or "", " "), role) then
			table.insert(found, span.text)
		end
	end
	return found
end

return {
	["code has the theme's roles, and a comment carries over lines"] = function(t)
		local lines = styled.code('struct Point;\nfn go() { run("é", 12) } /* one\ntwo */\n', "src/main.rs")
		t.equal(texts(lines), { "struct Point;", 'fn go() { run("é", 12) } /* one', "two */" })
		t.equal(having(lines[1], "type"), { "Point" })
		t.equal(having(lines[2], "keyword"), { "fn" })
		t.equal(having(lines[2], "function"), { "go", "run" })
		t.equal(having(lines[2], "string"), { '"é"' })
		t.equal(having(lines[2], "number"), { "12" })
		t.equal(lines[3], { { text = "two */", style = "comment" } })
	end,

	["an unknown language, a long line and the end of a long text stay plain"] = function(t)
		t.equal(styled.code("local x", "klingon"), { { { text = "local x" } } })
		local long = "local x = " .. string.rep("1", 1000)
		local lines = styled.code(`{long}\nlocal y`, "luau")
		t.equal(lines[1], { { text = long } })
		t.equal(having(lines[2], "keyword"), { "local" })
		lines = styled.code(string.rep(`-- {string.rep("x", 900)}\n`, 200), "lua")
		t.equal({ lines[1][1].style, lines[200][1].style }, { "comment" })
	end,

	["too much text is refused"] = function(t)
		t.fails(function()
			styled.code(string.rep("\n", 100_001), "lua")
		end, "limit:")
		t.fails(function()
			styled.wrap(string.rep("x", 400_000), 1)
		end, "limit:")
	end,

	["a diff has numbers, signs, colours and changed words"] = function(t)
		local diff = "@@ -9,2 +9,3 @@\n do\n-local x = 1\n+print('new')\n+local x = 2\n@@ -40 +41 @@\n-end\n+\n"
		local lines = styled.diff(diff, "lua")
		t.equal(texts(lines), {
			" 9   do",
			"10 - local x = 1",
			"10 + print('new')",
			"11 + local x = 2",
			" ⋮",
			"40 - end",
			"41 + ",
		})
		t.equal(lines[4], {
			{ text = "11 + ", style = "added" },
			{ text = "local", style = "added-line keyword" },
			{ text = " x = ", style = "added-line" },
			{ text = "2", style = "added-line number added-word" },
		})
		t.equal(having(lines[2], "removed-word"), { "1" })
		t.equal(having(lines[3], "added-word"), {})
	end,

	["headers name files and languages, and lines that look like them are kept"] = function(t)
		local lines = styled.diff(table.concat({
			"diff --git a/a.lua b/a.lua",
			"index 1234567..89abcde 100644",
			"--- a/a.lua",
			"+++ b/a.lua",
			"@@ -1 +1 @@",
			"--- old",
			"+++ new",
			"--- a/gone.rs",
			"+++ /dev/null",
			"@@ -1 +0,0 @@",
			"-fn a() {}",
			"\\ No newline at end of file",
			"diff --git a/x.png b/x.png",
			"Binary files a/x.png and b/x.png differ",
		}, "\n"))
		t.equal(texts(lines), {
			"a.lua",
			"1 - -- old",
			"1 + ++ new",
			"",
			"gone.rs",
			"1 - fn a() {}",
			"\\ No newline at end of file",
			"",
			"x.png",
			"Binary files a/x.png and b/x.png differ",
		})
		t.equal(table.concat(having(lines[2], "comment")), "-- old")
		t.equal(having(lines[6], "keyword"), { "fn" })
	end,

	["markdown colours a fenced block as a whole"] = function(t)
		local lines = styled.markdown("**one** two three\n```lua title\n--[[ a\nb ]]\n```", 8)
		t.equal(texts(lines), { "one two ", "three", "  --[[ a", "  b ]]" })
		t.equal(having(lines[1], "bold"), { "one" })
		t.equal(having(lines[4], "comment"), { "b ]]" })
	end,

	["a table keeps a row of dashes"] = function(t)
		local lines = styled.markdown("| a | b |\n|---|---|\n| - | - |\n| 1 | 2 |", 40)
		t.equal(texts(lines), { "a  b", "-  -", "1  2" })
	end,

	["spans are wrapped and clipped by columns"] = function(t)
		local spans = { { text = "one ", style = "bold" }, { text = "two\n漢字漢" } }
		t.equal(texts(styled.wrap(spans, 7)), { "one two", "漢字漢" })
		t.equal(texts(styled.wrap("漢字漢", 4.5)), { "漢字", "漢" })
		t.equal(styled.wrap(spans, 7)[1][1], spans[1])
		t.equal(styled.plain(styled.clip("漢字漢", 5)), "漢字…")
		t.equal(styled.plain(styled.clip(spans, math.huge)), "one two…")
		t.equal(styled.clip("one", -3), {})
		t.equal(styled.plain({}), "")
	end,
}
