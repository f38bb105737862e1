local function glossary(t)
	local service
	t.ctx.inject({ "glossary" }, function(ctx)
		service = ctx.glossary
	end)
	while not service do
		t.ctx.sleep(1)
	end
	return service
end

return {
	["a term is found in any case"] = function(t)
		local service = t.ctx.glossary
		service.define("ÉTA", "time of arrival")
		t.equal(service.lookup("éta"), "time of arrival")
		t.equal(service.lookup("other"), nil)
	end,

	["terms outlast a reload"] = function(t)
		t.ctx.glossary.define("row", "a mounted plugin")
		t.ctx.plugins.reload("glossary")
		t.equal(glossary(t).lookup("row"), "a mounted plugin")
	end,
}
