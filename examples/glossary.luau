--!strict
-- A service: a saved glossary, for other plugins to inject. glossary-tool is one.

local text = require("@wrench/text")

local plugin: Plugin = {
	inject = { "store" },
	apply = function(ctx: Context)
		ctx.provide("glossary", {
			define = function(term: string, meaning: string)
				ctx.store.set(text.lower(term), meaning)
				ctx.emit("glossary/defined", { term = term })
			end,
			lookup = function(term: string): string?
				return ctx.store.get(text.lower(term))
			end,
		})
	end,
}

return plugin
