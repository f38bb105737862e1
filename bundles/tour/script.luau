--!strict
-- What the scripted model says and calls. The words are fixed; the results that they quote are not.

local TOOL = "count_letter"

local SOURCE = [[
return {
  inject = { "tools" },
  apply = function(ctx)
    ctx.tools.register({
      name = "count_letter",
      description = "Count how often a letter is in a word.",
      parameters = {
        type = "object",
        properties = { word = { type = "string" }, letter = { type = "string" } },
        required = { "word", "letter" },
      },
      read_only = true,
      run = function(args)
        return `{#string.split(args.word, args.letter) - 1}`
      end,
    })
  end,
}]]

local TEST = [[
return {
  ["counts a letter"] = function(t)
    t.equal(t.call("count_letter", { word = "banana", letter = "a" }), "3")
  end,
}]]

local LABEL = "This is a scripted tour: no model wrote these words, but the loop, the tools and their results are real."

--- The tool results since the user last spoke.
local function results(messages: { Message }): { Message }
	local found: { Message } = {}
	for _, message in messages do
		if message.role == "tool" then
			table.insert(found, message)
		elseif message.role == "user" and not message.source then
			found = {}
		end
	end
	return found
end

local function ending(request: Request, count: string): string
	local left = "is gone from my tools"
	for _, tool in request.tools do
		left = if tool.name == TOOL then "is still among my tools" else left
	end
	return `"strawberry" has the letter r {count} times. In one turn of this scripted tour:\n\n`
		.. "1. `plugin_attach` checked a new plugin, ran its test and loaded it.\n"
		.. `2. Its tool, \`{TOOL}\`, gave the answer at the next step.\n`
		.. `3. \`plugin_detach\` unloaded it, and \`{TOOL}\` {left}. \`plugin_keep\` would have saved it.\n\n`
		.. "For a real model, export a provider's key, such as `DEEPSEEK_API_KEY`, and start Wrench without "
		.. "`--profile tour`. To write a plugin yourself, run `wrench plugin new hello`."
end

local function step(narration: string, tool: string, args: any): Reply
	return { text = narration, calls = { { name = tool, args = args } } }
end

local script = {}

function script.reply(request: Request): Reply
	local done = results(request.messages)
	local last: Message? = done[#done]
	if #request.tools == 0 then
		return { text = LABEL }
	elseif last and last.error then
		return { text = `The scripted tour stops here, since {last.name} failed: {last.text}` }
	elseif #done == 0 then
		local narration = `{LABEL}\n\nHow often is the letter r in "strawberry"? I have no tool for that, so I `
			.. `write one. It asks for no rights, so you are not asked.\n\n\`\`\`lua\n{SOURCE}\n\`\`\``
		return step(narration, "plugin_attach", { name = "tour-letters", source = SOURCE, test = TEST })
	elseif #done == 1 then
		local args = { word = "strawberry", letter = "r" }
		return step("Its test passed, and the tool is mine, with no restart. I call it.", TOOL, args)
	elseif #done == 2 then
		return step(
			`It says {done[2].text}. I am done with it, so I drop it.`,
			"plugin_detach",
			{ name = "tour-letters" }
		)
	end
	return { text = ending(request, done[2].text) }
end

return script
