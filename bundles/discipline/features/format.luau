--!strict
-- Where the log and the feature list are, and how they are written.

local json = require("@wrench/json")
local state_machine = require("./state_machine")

local LEGEND = {
	not_started = "Work has not begun.",
	in_progress = "Being worked on. At most one feature is.",
	blocked = "Cannot go on; blocked_reason says what would unblock it.",
	passing = "verify_feature ran its command, which succeeded; see evidence.",
}

-- One order serves for every object, since no two of them share a key.
local ORDER = string.split(
	"kind version operation feature at status_legend features not_started in_progress blocked passing "
		.. "id name description status verification dependencies blocked_reason evidence",
	" "
)

local function lines(events: { state_machine.Event }): string
	local encoded: { string } = {}
	for index, event in events do
		encoded[index] = json.encode(event, { order = ORDER }) .. "\n"
	end
	return table.concat(encoded)
end

local function render_list(state: state_machine.State): string
	return json.encode(
		{ status_legend = LEGEND, features = state_machine.list(state) },
		{ indent = true, order = ORDER }
	) .. "\n"
end

return {
	FOLDER = ".harness/features",
	LOG = ".harness/features/events.jsonl",
	LIST = "feature_list.json",
	lines = lines,
	render_list = render_list,
}
