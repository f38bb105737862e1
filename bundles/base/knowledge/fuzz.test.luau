local document = require("./document")
local fuzz = require("../fixtures/fuzz")
local json = require("@wrench/json")
local templates = require("./templates")
local text = require("@wrench/text")

local PIECES = { "a", "é", " ", ":", "#", " #", "'", '"', "\\", "---", "|", ">", "%1", "$1", "$ARGUMENTS" }

local function written(value)
	local comment = fuzz.pick({ "", ` # {fuzz.text(PIECES, 4)}` })
	return fuzz.pick({
		json.encode(value) .. comment,
		`'{string.gsub(value, "'", "''")}'{comment}`,
		`>-{comment}\n  {value}`,
	})
end

return {
	["any value comes back from front matter, however it is quoted and whatever comment follows"] = function(t)
		fuzz.run(t, 300, function()
			local value, body = text.trim(`a{fuzz.text(PIECES, 6)}`), text.trim(fuzz.text({ "b", "\n", "---" }, 6))
			local source = `---\nkey: {written(value)}\nother: x\n---\n{body}`
			t.equal({ source, document.split(source) }, { source, { key = value, other = "x" }, body })
		end)
	end,

	["any text splits into one-line fields and a body that ends it"] = function(t)
		local pieces = { "\n", "\n---\n", "\nk: ", "\n  ", "\t", "\\n", "\\ud800", table.unpack(PIECES) }
		fuzz.run(t, 300, function()
			local source = text.trim(`---{fuzz.text(pieces, 20)}`)
			local fields, body = document.split(source)
			t.equal(string.sub(source, #source - #body + 1), body)
			for _, value in fields do
				assert(value ~= "" and not string.find(value, "\n"), source)
			end
		end)
	end,

	["any arguments reach a template's places unchanged"] = function(t)
		local command, sent
		local ctx = {
			fs = t.ctx.fs,
			commands = {
				list = t.ctx.commands.list,
				register = function(registered)
					command = registered
				end,
			},
		}
		local agent = {
			send = function(message)
				sent = message
			end,
		}
		t.write("fix.md", "<$2><$1><$3><$ARGUMENTS>")
		templates.register(ctx, { "fix.md" }, error)

		local pieces = { "a", "漢", "$1", "$2", "$ARGUMENTS", "%", "%1", "\\", "'", " ", "\n" }
		fuzz.run(t, 300, function()
			local first, second = fuzz.text(pieces, 5), string.gsub(`b{fuzz.text(pieces, 5)}`, "%s", "")
			local line = `"{first}"{fuzz.text({ " ", "\t", "\n" }, 3, 1)}{second}`
			command.run(line, agent)
			t.equal(sent, `<{second}><{first}><><{line}>`)
		end)
	end,
}
