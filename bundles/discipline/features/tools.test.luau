local helpers = require("../fixtures/helpers")
local json = require("@wrench/json")

local function refused(t, args, part)
	helpers.refused(t, "update_feature", args, part)
end

return {
	["reading an empty repository writes nothing"] = function(t)
		t.equal(t.call("get_feature"), '{"features":[]}')
		t.equal(t.ctx.fs.list("."), {})
	end,

	["each change is one line of the log, in the original's shape"] = function(t)
		helpers.update(t, "csv", { name = "CSV", verification = "make test" })
		local shape = '^{"kind":"feature/change","version":1,"operation":"create","feature":{"id":"csv","name":"CSV",'
			.. '"description":"","status":"not_started","verification":"make test","dependencies":%[%]},"at":%d+}\n$'
		assert(t.read(helpers.LOG):match(shape), t.read(helpers.LOG))
		helpers.update(t, "csv", { description = "Reports download.", status = "in_progress" })
		t.contains(helpers.update(t, "csv", { status = "in_progress" }), "no change")
		t.equal(helpers.operations(t), { "create", "update", "transition" })
	end,

	["the list is rewritten from the log, and never read"] = function(t)
		helpers.update(t, "a")
		t.write(helpers.LIST, (t.read(helpers.LIST):gsub('"status": "not_started"', '"status": "passing"')))
		t.equal(helpers.feature(t, "a").status, "not_started")
		helpers.update(t, "b")
		t.equal(json.decode(t.read(helpers.LIST)).features, helpers.listing(t).features)
	end,

	["each change is also in the session log"] = function(t)
		t.turn("go", { helpers.calls("update_feature", { id = "a", status = "in_progress" }), "ok" })
		local logged = {}
		for _, record in t.ctx.session.read(t.agent.id) do
			if record.kind == "feature/change" then
				table.insert(logged, record.data.operation)
			end
		end
		t.equal(logged, { "create", "transition" })
	end,

	["one feature is in progress at a time, and a refusal stores nothing"] = function(t)
		helpers.start(t, "a", "make a")
		local before = t.read(helpers.LOG)
		refused(t, { id = "b", status = "in_progress" }, "conflict: a is in progress")
		t.equal(t.read(helpers.LOG), before)
		helpers.update(t, "a", { status = "blocked", blocked_reason = "needs a key" })
		helpers.start(t, "b", "make b")
		t.equal(helpers.listing(t).in_progress, "b")
	end,

	["an update can set neither passing nor evidence"] = function(t)
		helpers.start(t, "a", "make a")
		refused(t, { id = "a", status = "passing" }, "only verify_feature sets passing")
		refused(t, { id = "a", status = "done" }, "status is one of")
		refused(t, { id = "a", evidence = "it works" }, "evidence")
		t.equal(helpers.operations(t), { "create", "transition" })
	end,

	["blocked needs a reason, which goes when the feature moves on"] = function(t)
		refused(t, { id = "a", status = "blocked" }, "needs a blocked_reason")
		refused(t, { id = "a", blocked_reason = "no key" }, 'goes with status "blocked"')
		helpers.update(t, "a", { status = "blocked", blocked_reason = "no key" })
		helpers.update(t, "a", { blocked_reason = "no network" })
		t.equal(helpers.feature(t, "a").blocked_reason, "no network")
		helpers.update(t, "a", { status = "in_progress" })
		t.equal(helpers.feature(t, "a").blocked_reason, nil)
	end,

	["dependencies must exist, form no circle, and pass first"] = function(t)
		helpers.update(t, "parser", { verification = "test -d ." })
		refused(t, { id = "b", dependencies = { "parsr" } }, "did you mean parser?")
		helpers.update(t, "b", { dependencies = { "parser" } })
		refused(t, { id = "parser", dependencies = { "b" } }, "would depend on itself")
		refused(t, { id = "b", status = "in_progress" }, "depends on parser, which is not_started")
		helpers.update(t, "parser", { status = "in_progress" })
		t.call("verify_feature", { id = "parser" })
		t.contains(helpers.update(t, "b", { status = "in_progress" }), "b is in_progress")
	end,

	["passing is final"] = function(t)
		helpers.start(t, "a", "test -d .")
		t.call("verify_feature", { id = "a" })
		refused(t, { id = "a", status = "in_progress" }, "final")
		refused(t, { id = "a", verification = "true" }, "final")
		helpers.refused(t, "verify_feature", { id = "a" }, "passing already")
	end,

	["ids and fields have limits, and text in any script stays as it is"] = function(t)
		refused(t, { id = "two words" }, "an id is up to 64")
		refused(t, { id = "a", description = ("x"):rep(8001) }, "limit: description")
		local description = 'Строка\n"{{x}}" %1 \u{2028} 🙂'
		helpers.update(t, "导出", { description = description })
		t.equal(helpers.feature(t, "导出").description, description)
	end,

	["read-only permissions allow reading alone"] = function(t)
		helpers.start(t, "a", "test -d .")
		t.agent.set_permissions("read-only")
		refused(t, { id = "b" }, "denied:")
		helpers.refused(t, "verify_feature", { id = "a" }, "read-only")
		t.equal(helpers.listing(t).in_progress, "a")
	end,

	["an argument that is left empty changes nothing"] = function(t)
		helpers.start(t, "a", "make test")
		helpers.update(t, "a", { name = "A", verification = "", status = "", blocked_reason = "" })
		local feature = helpers.feature(t, "a")
		t.equal({ feature.name, feature.verification, feature.status }, { "A", "make test", "in_progress" })
	end,
}
