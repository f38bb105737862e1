local command = require("./command")

local function judge(t, lines, expected)
	for _, line in lines do
		t.equal({ line, command.cannot_fail(line) }, { line, expected })
	end
end

return {
	["a check that does nothing, or hides its status, is recognised"] = function(t)
		judge(t, { "", "# later", "true", "echo ok && exit 0", "#!/bin/sh\nset -e\necho checking\n" }, true)
		judge(t, { "npm test || true", "make || echo failed", "pytest; echo done", "cargo test 2>&1 | tail -5" }, true)
		judge(t, { "cd app && npm test 2>&1 | tail -20", "make test &" }, true)
	end,

	["a check that can fail is left alone"] = function(t)
		judge(t, {
			"make test",
			"exit 1",
			"./serve & ./probe",
			"cd app && npm test",
			"pytest && echo ok",
			"./app | grep -q ready",
			"set -o pipefail; cargo test | tail",
			"set -e; pytest; echo done",
			"pytest || exit 1; echo done",
			"rm -r out || true; make test",
			"sh -ec 'make; echo made'",
		}, false)
	end,
}
