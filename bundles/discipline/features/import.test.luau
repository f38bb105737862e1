local helpers = require("../fixtures/helpers")
local json = require("@wrench/json")

local HAND_KEPT = require("../fixtures/hand-kept-list.txt")

local function statuses(t)
	local all = {}
	for index, feature in helpers.listing(t).features do
		all[index] = `{feature.id} {feature.status} {feature.imported_status or "-"}`
	end
	return all
end

local IMPORTED = {
	"login not_started done",
	"cart in_progress -",
	"3 blocked -",
	"feature-4 not_started in_progress",
	"help not_started -",
}

return {
	["a hand-kept list is read without being touched, and a claim to pass stays a claim"] = function(t)
		t.write(helpers.LIST, HAND_KEPT)
		t.equal(statuses(t), IMPORTED)
		t.equal({ t.read(helpers.LIST), t.ctx.fs.stat(".harness") }, { HAND_KEPT })
		t.equal(helpers.feature(t, "login"), {
			id = "login",
			name = "Log in",
			description = "A customer can log in.\nTo verify: Open /login; Enter a password",
			status = "not_started",
			verification = "",
			dependencies = {},
			priority = 1,
			imported_status = "done",
			imported_evidence = "Tried on Monday",
		})
		t.equal(helpers.feature(t, "3").blocked_reason, "No account with the bank yet")
	end,

	["the first change imports every entry, and keeps the file as it was"] = function(t)
		local saved = "\u{FEFF}" .. HAND_KEPT:gsub("\n", "\r\n")
		t.write(helpers.LIST, saved)
		local report = helpers.update(t, "help", { name = "Help" })
		t.equal(t.read(report:match("kept as (%S+)%.$")), saved)
		t.equal({ statuses(t), helpers.listing(t).hand_kept }, { IMPORTED })
		t.equal(json.decode(t.read(helpers.LIST)).features[1].priority, 1)
	end,

	["a verification can be the first change"] = function(t)
		t.write(helpers.LIST, HAND_KEPT)
		t.write("cart.txt", "")
		t.contains(t.call("verify_feature", { id = "cart" }), "Imported feature_list.json")
		t.equal(statuses(t)[2], "cart passing -")
	end,

	["a list that cannot be imported stops every change, and stays"] = function(t)
		local cases = {
			['{"features": [{"id": "a"},]}'] = "not JSON",
			['{"login": "done"}'] = "a list of objects",
			['["login"]'] = "a list of objects",
			['[{"id": "a"}, {"id": "a"}]'] = "a is created twice",
		}
		for source, cause in cases do
			t.write(helpers.LIST, source)
			t.contains(helpers.refused(t, "update_feature", { id = "b" }, "cannot be imported"), cause)
			t.equal({ t.read(helpers.LIST), t.ctx.fs.stat(helpers.LOG) }, { source })
		end
	end,

	["features.json is imported only if it tracks work"] = function(t)
		t.write("features.json", '{"type": "FeatureCollection", "features": [{"type": "Feature"}]}')
		t.equal(statuses(t), {})
		local source = '[{"description": "Chat opens", "steps": ["Click"], "passes": true}]'
		t.write("features.json", source)
		helpers.update(t, "b")
		t.equal(statuses(t), { "feature-1 not_started passing", "b not_started -" })
		t.equal(t.read("features.json"), source)
	end,

	["states are read in Chinese too"] = function(t)
		t.write(helpers.LIST, '[{"id": "a", "status": "进行中"}, {"id": "b", "status": "阻塞"}]')
		t.equal(statuses(t), { "a in_progress -", "b blocked -" })
	end,
}
