--!strict
--!permissions full

local shorten = require("./entry").shorten
local json = require("@wrench/json")
local kit = require("./fixtures/kit")
local hashed_line = require("./hashed_line")

local LEDGER_V1 = require("./fixtures/ledger-v1.txt")
local RECEIPT_V1 = require("./fixtures/receipt-v1.txt")

local function expect_fault(t: Test, line: number?, part: string)
	local report, status = kit.json(t, "ledger", "verify")
	t.equal({ status = status, line = report.line }, { status = 1, line = line })
	t.contains(report.error, part)
end

--- As someone would who knows the format.
local function forge(line: string, changes: { [string]: any }): (string, any)
	local entry = json.decode(line)
	entry.hash = nil
	for key, value in changes do
		entry[key] = value
	end
	return hashed_line.encode(entry, { "v" })
end

local function install_fixture(t: Test, ledger: string)
	local receipt = RECEIPT_V1
	local id = json.decode(receipt).task
	t.write(kit.path(t), ledger)
	t.write(`{kit.folder(t)}/receipts/{string.sub(id, 1, 8)}/{id}.json`, receipt)
end

return {
	["a ledger and a receipt of format 1 verify, and the chain goes on from them"] = function(t: Test)
		install_fixture(t, LEDGER_V1)
		t.contains(t.command("/ledger verify"), "intact: 3 lines, 1 receipt")
		t.contains(t.command("/receipt"), "3 (1 denied, 1 failed), in lines 1 to 3")
		t.contains(t.command("/ledger"), "no shell here")
		kit.work(t, 1)
		t.contains(t.command("/ledger verify"), "intact: 4 lines, 2 receipts")
	end,

	["CRLF, a BOM and blank lines change nothing"] = function(t: Test)
		install_fixture(t, "\u{FEFF}" .. string.gsub(LEDGER_V1, "\n", "\r\n\r\n"))
		kit.work(t, 1)
		t.contains(t.command("/ledger verify"), "intact: 4 lines")
	end,

	["a change to any byte is found, on its line"] = function(t: Test)
		kit.work(t, 4)
		local lines, random = kit.lines(t), 7
		for _ = 1, 40 do
			random = random * 16807 % 2147483647
			local copy, number = table.clone(lines), random % 4 + 1
			local at = random // 4 % #lines[number] + 1
			local other = string.char(bit32.bxor(string.byte(lines[number], at), 1))
			copy[number] = string.sub(lines[number], 1, at - 1) .. other .. string.sub(lines[number], at + 1)
			kit.put(t, copy)
			expect_fault(t, number, `line {number} was changed`)
		end
	end,

	["each removed line is named, the last one from its receipt"] = function(t: Test)
		kit.work(t, 4)
		local lines = kit.lines(t)
		for number = 1, 4 do
			local copy = table.clone(lines)
			table.remove(copy, number)
			kit.put(t, copy)
			expect_fault(t, number, `line {number} was removed`)
		end
		t.ctx.fs.remove(kit.path(t))
		expect_fault(t, 1, "the tail is cut")
	end,

	["reordered and repeated lines are named"] = function(t: Test)
		kit.work(t, 4)
		local lines = kit.lines(t)
		kit.put(t, { lines[1], lines[4], lines[3], lines[2] })
		expect_fault(t, 2, "line 2 was reordered: entry 2 is now on line 4")
		kit.put(t, { lines[1], lines[2], lines[2], lines[3], lines[4] })
		expect_fault(t, 3, "line 3 was inserted")
	end,

	["a cut tail is still found after the ledger has grown again"] = function(t: Test)
		kit.work(t, 3)
		kit.put(t, { kit.lines(t)[1] })
		kit.work(t, 3)
		expect_fault(t, 2, "line 2 was rewritten")
	end,

	["a line with a new hash is found by the next, and a whole new chain by the receipt"] = function(t: Test)
		local read = { name = "read", args = { path = "missing.txt" } }
		t.turn("Read", { { calls = { read, read, read } }, "No." })
		local lines = kit.lines(t)
		local second, entry = forge(lines[2], { outcome = "ok" })
		kit.put(t, { lines[1], second, lines[3] })
		expect_fault(t, 2, "line 2 was changed")
		kit.put(t, { lines[1], second, (forge(lines[3], { prev = entry.hash })) })
		expect_fault(t, 1, "line 1, or one up to line 3, was rewritten")
	end,

	["a receipt kept elsewhere finds a tail that was cut with its receipts"] = function(t: Test)
		install_fixture(t, LEDGER_V1)
		local source = t.subcommand("receipt", { "--json" })
		local id = json.decode(source).task
		t.write("kept.json", source .. "\r\n")
		kit.put(t, { kit.lines(t)[1] })
		t.ctx.fs.remove(`{kit.folder(t)}/receipts/{string.sub(id, 1, 8)}/{id}.json`)
		t.equal(kit.json(t, "ledger", "verify").ok, true)
		t.equal(kit.json(t, "ledger", "verify", "kept.json").line, 2)
	end,

	["a changed receipt is named"] = function(t: Test)
		kit.work(t, 1)
		local id = kit.json(t, "receipt").task
		local path = `{kit.folder(t)}/receipts/{string.sub(id, 1, 8)}/{id}.json`
		t.write(path, (string.gsub(t.read(path), '"done"', '"failed"')))
		expect_fault(t, nil, `the receipt {id} was changed`)
	end,

	["a ledger of several blocks is read across their edges"] = function(t: Test)
		local lines, prev = {}, hashed_line.NO_HASH
		for seq = 1, 1200 do
			local fields = { seq = seq, prev = prev, time = "", outcome = "ok", reason = string.rep("é", 500) }
			local line, entry = hashed_line.encode(fields, { "v" })
			lines[seq], prev = line, entry.hash
		end
		kit.put(t, lines)
		t.equal(kit.json(t, "ledger", "verify").head, prev)
		t.equal(kit.json(t, "ledger", "show", "100")[1].seq, 1101)
	end,

	["any fields come back from a sealed line, and no change to its bytes goes unseen"] = function(t: Test)
		local pieces =
			{ "a", "é", "\u{FFFD}", "\u{FEFF}", '"', "\\", "\n", "\0", " ", ',"hash":"', "}", "\xFF", "\27[2J" }
		for seed = 1, 300 do
			math.randomseed(seed)
			local reason = ""
			for _ = 1, math.random(8) do
				reason ..= pieces[math.random(#pieces)]
			end
			local line, record = hashed_line.encode({ seq = seed, reason = shorten(reason) }, { "v" })
			t.lacks(line, "\n")
			t.equal(hashed_line.decode(line, { seq = "number" }), record)

			local at = math.random(#line)
			local put = if math.random(2) == 1 then string.char(math.random(0, 255)) else pieces[math.random(#pieces)]
			local changed = string.sub(line, 1, at - 1) .. put .. string.sub(line, at + math.random(0, 3))
			local opened, fault = hashed_line.decode(changed, {})
			if opened then
				t.equal(string.match(changed, "{.*}"), line)
			else
				t.contains(fault, "was changed")
			end
			t.ctx.sleep(0)
		end
	end,

	["a broken byte in place of a replacement character is a change"] = function(t: Test)
		local line = hashed_line.encode({ reason = "\u{FFFD}" }, { "v" })
		t.contains(select(2, hashed_line.decode(string.gsub(line, "\u{FFFD}", "\xFF"), {})), "was changed")
	end,
}
