local helpers = require("../fixtures/helpers")

local LOG = require("../fixtures/log-v1.txt")

return {
	["the board groups features by status, with what holds each up"] = function(t)
		t.contains(t.command("/features"), "no features yet")
		t.write(helpers.LOG, LOG)
		t.equal(t.command("/features"):split("\n"), {
			"in_progress (1)",
			"  search: Search",
			"blocked (1)",
			"  pay (No account with the bank yet)",
			"not_started (1)",
			"  filters (after search)",
			"passing (1)",
			"  csv-export: CSV export",
		})
	end,

	["one feature is shown with its evidence"] = function(t)
		t.write(helpers.LOG, LOG)
		t.contains(t.command("/features csv-export"), "passing\nReports download as CSV.\nverify: cat report.csv\n")
		t.fails(function()
			t.command("/features serch")
		end, "did you mean search?")
		t.equal(t.complete("/features cs"), { "csv-export" })
	end,

	["the board says when the log is corrupt, or the list hand-kept"] = function(t)
		t.write(helpers.LIST, '[{"id": "a", "status": "done"}]')
		t.contains(t.command("/features"), "first change will import.\nnot_started (1)\n  a (imported as done)")
		t.write(helpers.LOG, "oops\n")
		t.contains(t.command("/features"), "corrupt at line 1: not JSON")
	end,
}
