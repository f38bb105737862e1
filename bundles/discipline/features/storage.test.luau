local json = require("@wrench/json")
local steps = require("../fixtures/steps")

local ORIGINAL_LOG = require("../fixtures/original-log.txt")
local ORIGINAL_LIST = require("../fixtures/original-list.txt")
local OWN_LOG = require("../fixtures/log-v1.txt")
local OWN_LIST = require("../fixtures/list-v1.txt")

local FORGED = '{"kind":"feature/change","version":1,"operation":"verify","feature":{"id":"a","status":"passing"}}\n'

return {
	["the original's log opens unchanged, and is only added to"] = function(t)
		t.write(steps.LOG, ORIGINAL_LOG)
		t.write(steps.LIST, ORIGINAL_LIST)
		t.equal(steps.board(t), { features = json.decode(ORIGINAL_LIST).features })
		t.equal({ t.read(steps.LOG), t.read(steps.LIST) }, { ORIGINAL_LOG, ORIGINAL_LIST })
		steps.update(t, "next", { dependencies = { "invoice-pdf" }, status = "in_progress" })
		t.equal(t.read(steps.LOG):sub(1, #ORIGINAL_LOG), ORIGINAL_LOG)
		t.equal(json.decode(t.read(steps.LIST)).features[1], json.decode(ORIGINAL_LIST).features[1])
	end,

	["a log of version 1 opens, and gives the same list byte for byte"] = function(t)
		t.write(steps.LOG, OWN_LOG)
		t.equal(steps.board(t).in_progress, "search")
		t.command("/features repair")
		t.equal({ t.read(steps.LOG), t.read(steps.LIST) }, { OWN_LOG, OWN_LIST })
	end,

	["a log saved with a BOM, CRLF and no last newline can be added to"] = function(t)
		t.write(steps.LOG, "\u{FEFF}" .. ORIGINAL_LOG:gsub("\n", "\r\n"):sub(1, -3))
		steps.update(t, "next")
		t.equal({ #steps.board(t).features, steps.board(t).corrupt }, { 2 })
	end,

	["a corrupt log gives the last good state, and refuses changes until it is repaired"] = function(t)
		steps.start(t, "a", "test -d .")
		local good, list = t.read(steps.LOG), t.read(steps.LIST)
		local bad = good .. FORGED .. ORIGINAL_LOG
		t.write(steps.LOG, bad)
		local board = steps.board(t)
		t.equal({ board.in_progress, board.corrupt }, { "a", { line = 3, reason = "a is passing without evidence" } })
		steps.refused(t, "update_feature", { id = "b" }, "corrupt at line 3")
		steps.refused(t, "verify_feature", { id = "a" }, "/features repair")
		steps.refused(t, "get_feature", { id = "invoice-pdf" }, "corrupt at line 3")
		t.equal({ t.read(steps.LOG), t.read(steps.LIST) }, { bad, list })

		local report = t.command("/features repair")
		t.contains(report, "Dropped line 3: a is passing without evidence")
		t.equal(t.read(report:match("is in (%S+)%.$")), bad)
		t.equal(steps.feature(t, "invoice-pdf").status, "not_started")
		t.contains(t.call("verify_feature", { id = "a" }), "a is passing")
	end,

	["repair leaves a log of a newer version alone"] = function(t)
		local newer = OWN_LOG .. '{"kind":"feature/change","version":2}\n'
		t.write(steps.LOG, newer)
		t.fails(function()
			t.command("/features repair")
		end, "update Wrench")
		t.equal(t.read(steps.LOG), newer)
	end,

	["where no line of the log is good, repair keeps the list to be imported"] = function(t)
		t.write(steps.LOG, "\0\0\0\0")
		t.write(steps.LIST, OWN_LIST)
		t.command("/features repair")
		t.equal({ t.read(steps.LIST), steps.board(t).hand_kept }, { OWN_LIST, steps.LIST })
	end,

	["a change counts even if the list cannot be written"] = function(t)
		steps.update(t, "a")
		t.ctx.fs.remove(steps.LIST)
		t.ctx.fs.mkdir(steps.LIST)
		t.contains(steps.update(t, "b"), "b is not_started")
		t.contains(table.concat(t.shown), "feature_list.json is out of date")
	end,
}
