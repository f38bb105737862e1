local helpers = require("../fixtures/helpers")
local json = require("@wrench/json")

local ORIGINAL_LOG = require("../fixtures/original-log.txt")
local ORIGINAL_LIST = require("../fixtures/original-list.txt")
local OWN_LOG = require("../fixtures/log-v1.txt")
local OWN_LIST = require("../fixtures/list-v1.txt")

local FORGED = '{"kind":"feature/change","version":1,"operation":"verify","feature":{"id":"a","status":"passing"}}\n'

return {
	["the original's log opens unchanged, and is only added to"] = function(t)
		t.write(helpers.LOG, ORIGINAL_LOG)
		t.write(helpers.LIST, ORIGINAL_LIST)
		t.equal(helpers.listing(t), { features = json.decode(ORIGINAL_LIST).features })
		t.equal({ t.read(helpers.LOG), t.read(helpers.LIST) }, { ORIGINAL_LOG, ORIGINAL_LIST })
		helpers.update(t, "next", { dependencies = { "invoice-pdf" }, status = "in_progress" })
		t.equal(t.read(helpers.LOG):sub(1, #ORIGINAL_LOG), ORIGINAL_LOG)
		t.equal(json.decode(t.read(helpers.LIST)).features[1], json.decode(ORIGINAL_LIST).features[1])
	end,

	["a log of version 1 opens, and gives the same list byte for byte"] = function(t)
		t.write(helpers.LOG, OWN_LOG)
		t.equal(helpers.listing(t).in_progress, "search")
		t.command("/features repair")
		t.equal({ t.read(helpers.LOG), t.read(helpers.LIST) }, { OWN_LOG, OWN_LIST })
	end,

	["a log saved with a BOM, CRLF and no last newline can be added to"] = function(t)
		t.write(helpers.LOG, "\u{FEFF}" .. ORIGINAL_LOG:gsub("\n", "\r\n"):sub(1, -3))
		helpers.update(t, "next")
		t.equal({ #helpers.listing(t).features, helpers.listing(t).corrupt }, { 2 })
	end,

	["a corrupt log gives the last good state, and refuses changes until it is repaired"] = function(t)
		helpers.start(t, "a", "test -d .")
		local good, list = t.read(helpers.LOG), t.read(helpers.LIST)
		local bad = good .. FORGED .. ORIGINAL_LOG
		t.write(helpers.LOG, bad)
		local listing = helpers.listing(t)
		t.equal(
			{ listing.in_progress, listing.corrupt },
			{ "a", { line = 3, reason = "a is passing without evidence" } }
		)
		helpers.refused(t, "update_feature", { id = "b" }, "corrupt at line 3")
		helpers.refused(t, "verify_feature", { id = "a" }, "/features repair")
		helpers.refused(t, "get_feature", { id = "invoice-pdf" }, "corrupt at line 3")
		t.equal({ t.read(helpers.LOG), t.read(helpers.LIST) }, { bad, list })

		local report = t.command("/features repair")
		t.contains(report, "Dropped line 3: a is passing without evidence")
		t.equal(t.read(report:match("is in (%S+)%.$")), bad)
		t.equal(helpers.feature(t, "invoice-pdf").status, "not_started")
		t.contains(t.call("verify_feature", { id = "a" }), "a is passing")
	end,

	["repair leaves a log of a newer version alone"] = function(t)
		local newer = OWN_LOG .. '{"kind":"feature/change","version":2}\n'
		t.write(helpers.LOG, newer)
		t.fails(function()
			t.command("/features repair")
		end, "update Wrench")
		t.equal(t.read(helpers.LOG), newer)
	end,

	["where no line of the log is good, repair keeps the list to be imported"] = function(t)
		t.write(helpers.LOG, "\0\0\0\0")
		t.write(helpers.LIST, OWN_LIST)
		t.command("/features repair")
		t.equal({ t.read(helpers.LIST), helpers.listing(t).hand_kept }, { OWN_LIST, helpers.LIST })
	end,

	["a change counts even if the list cannot be written"] = function(t)
		helpers.update(t, "a")
		t.ctx.fs.remove(helpers.LIST)
		t.ctx.fs.mkdir(helpers.LIST)
		t.contains(helpers.update(t, "b"), "b is not_started")
		t.contains(table.concat(t.shown), "feature_list.json is out of date")
	end,
}
