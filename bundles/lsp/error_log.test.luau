local error_log = require("./error_log")

local function problem(line, message)
	return { line = line, message = message, code = "" }
end

local function log_with(old)
	local log = error_log.new()
	error_log.set(log, "a", "pulled", old)
	error_log.take(log)
	error_log.note_change(log)
	return log
end

return {
	["an error that is gone only in the middle of a step is not new afterwards"] = function(t)
		local log = log_with({ problem(1, "old, see line 4") })
		error_log.set(log, "a", "pulled", {})
		error_log.note_change(log)
		error_log.set(log, "a", "pulled", { problem(2, "old, see line 5") })
		t.equal(error_log.take(log), {})
	end,

	["a compiler's second wording of an error is not told, even once the first is mended"] = function(t)
		local log = log_with({})
		error_log.set(log, "a", "pulled", { problem(1, "quick") })
		t.equal(#error_log.take(log), 1)
		error_log.set(log, "a", "published", { problem(1, "slow"), problem(2, "other") })
		t.equal(error_log.take(log), { { path = "a", line = 2, message = "other" } })
		error_log.note_change(log)
		error_log.set(log, "a", "pulled", {})
		t.equal(error_log.take(log), {})
	end,
}
