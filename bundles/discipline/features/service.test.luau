local helpers = require("../fixtures/helpers")

local CONSUMER = [[
return {
	inject = { "tools", "features" },
	apply = function(ctx)
		local heard = {}
		ctx.on("features/change", function(event)
			table.insert(heard, event.operation)
		end)
		ctx.on("features/check", function(check)
			return if check.event.feature.id == "secret" then "not that one" else nil
		end)
		ctx.tools.register({
			name = "ship",
			description = "Takes a feature through.",
			parameters = { type = "object" },
			run = function(args)
				ctx.features.update(args)
				local run = ctx.features.verify(args.id).run
				return `{run.code} {ctx.features.get(args.id).status}`
			end,
		})
		ctx.tools.register({
			name = "heard",
			description = "Lists the changes.",
			run = function()
				return table.concat(heard, " ")
			end,
		})
	end,
}
]]

return {
	["another plugin can inject the service, and hears each change"] = function(t)
		t.equal(t.mount("shipper", CONSUMER).state, "active")
		t.equal(t.call("ship", { id = "a", status = "in_progress", verification = "exit 4" }), "4 in_progress")
		t.equal(t.call("ship", { id = "a", verification = "test -d ." }), "0 passing")
		t.equal(t.call("heard"), "create transition update verify")
	end,

	["the service holds a plugin to the same rules as the model"] = function(t)
		t.mount("shipper", CONSUMER)
		helpers.refused(t, "ship", { id = "a", status = "passing" }, "only verify_feature")
		helpers.refused(t, "ship", { id = "a", evidence = "it works" }, "evidence cannot be set")
		helpers.refused(t, "ship", { id = "a", name = 3 }, "name must be text")
		helpers.refused(t, "ship", { id = "a", dependencies = { first = "b" } }, "list of ids")
		helpers.refused(t, "ship", {}, "give a table with an id")
		t.equal(t.ctx.fs.stat(helpers.LOG), nil)
	end,

	["a listener can refuse an event before it is stored"] = function(t)
		t.mount("shipper", CONSUMER)
		helpers.refused(t, "update_feature", { id = "secret" }, "denied: not that one")
		t.equal(t.ctx.fs.stat(helpers.LOG), nil)
	end,
}
