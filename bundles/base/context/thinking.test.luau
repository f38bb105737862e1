local json = require("@wrench/json")

--- A reply of Anthropic's Messages API: signed thinking, then text.
local function reply(signature)
	local events = {
		{ type = "message_start", message = { usage = { input_tokens = 10 } } },
		{ type = "content_block_start", index = 0, content_block = { type = "thinking", thinking = "" } },
		{ type = "content_block_delta", index = 0, delta = { type = "thinking_delta", thinking = "hm" } },
		{ type = "content_block_delta", index = 0, delta = { type = "signature_delta", signature = signature } },
		{ type = "content_block_start", index = 1, content_block = { type = "text", text = "" } },
		{ type = "content_block_delta", index = 1, delta = { type = "text_delta", text = "Done." } },
		{ type = "message_delta", delta = { stop_reason = "end_turn" }, usage = { output_tokens = 3 } },
		{ type = "message_stop" },
	}
	local body = ""
	for _, event in events do
		body ..= `data: {json.encode(event)}\n\n`
	end
	return { headers = { ["content-type"] = "text/event-stream" }, body = body }
end

return {
	["thinking that was signed before a compaction is not sent after it"] = function(t)
		local sent = {}
		local url = t.ctx.http.serve(function(visit)
			table.insert(sent, visit.body)
			return reply(`signed-{#sent}`)
		end)
		local settings = { context_window = 40000 }
		t.ctx.llm.provider({ name = "signing", protocol = "messages", base_url = url, settings = settings })
		t.agent.set_model("signing/model")
		t.equal(t.turn(string.rep("long ", 12000)).status, "done")
		t.equal(t.turn("Second").status, "done")
		t.contains(sent[2], "signed-1")

		t.command("/compact")
		t.equal(t.turn("Third").status, "done")
		t.lacks(sent[#sent], string.rep("long ", 12000))
		t.contains(sent[#sent], '"role":"assistant"')
		t.lacks(sent[#sent], "signed-")

		local newest = `signed-{#sent}`
		t.equal(t.turn("Fourth").status, "done")
		t.contains(sent[#sent], newest)
	end,
}
