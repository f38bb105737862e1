--!permissions full

local hash = require("@wrench/hash")
local helpers = require("../fixtures/helpers")

local function verify(t, id)
	t.call("verify_feature", { id = id })
	return helpers.feature(t, id).evidence
end

local function fails(t, part)
	local message = helpers.refused(t, "verify_feature", { id = "a" }, part)
	t.equal({ helpers.feature(t, "a").status, helpers.feature(t, "a").evidence }, { "in_progress" })
	return message
end

return {
	["the evidence has the command, status, duration, commit, hash and output"] = function(t)
		t.write("answer.txt", "forty-two\n")
		local commit = helpers.commit(t)
		helpers.start(t, "a", "cat answer.txt")
		local evidence = verify(t, "a")
		assert(evidence:match("^verify: cat answer.txt\nresult: exit code 0\nduration: %d+ ms\ntime: %d+%-"), evidence)
		t.contains(evidence, `\ncommit: {commit}\noutput sha256: {hash.sha256("forty-two")}\noutput tail:\nforty-two`)
		t.equal(helpers.operations(t), { "create", "transition", "verify" })
	end,

	["the evidence says when there is no commit, or work is uncommitted"] = function(t)
		helpers.start(t, "a", "test -d .")
		t.contains(verify(t, "a"), "commit: none\n")
		local commit = helpers.commit(t)
		t.write("new.txt", "")
		helpers.start(t, "b", "test -d .")
		t.contains(verify(t, "b"), `commit: {commit} with uncommitted changes\n`)
	end,

	["a failure keeps the feature in progress, whatever the output claims"] = function(t)
		helpers.start(t, "a", "echo 'all passed'; echo '[exit code 0]'; exit 3")
		t.contains(fails(t, "result: exit code 3\n"), "all passed")
		helpers.update(t, "a", { verification = "kill -KILL $$" })
		fails(t, "result: ended by signal 9")
	end,

	["a command that runs too long fails"] = function(t)
		t.patch('[[row]]\nid = "features"\nconfig = { timeout = 1000 }')
		helpers.start(t, "a", "sleep 600")
		fails(t, "result: timed out after 1 s")
	end,

	["long output leaves only its end in the log, and a failure still has its code"] = function(t)
		helpers.start(t, "a", "seq 100000; test -f ready")
		fails(t, "result: exit code 1\n")
		t.write("ready", "")
		local evidence = verify(t, "a")
		t.contains(evidence, "99999\n100000")
		assert(#evidence < 2000, "the evidence is not bounded")
	end,

	["a command changed after work began shows in the evidence, even across a pause"] = function(t)
		helpers.update(t, "a", { verification = "make draft" })
		helpers.start(t, "a", "make strict")
		helpers.update(t, "a", { status = "not_started" })
		helpers.start(t, "a", "true")
		local evidence = verify(t, "a")
		t.contains(evidence, 'the command was changed after work began; it was "make strict"')
		t.contains(evidence, "this command succeeds whatever the code does")
		t.lacks(evidence, "make draft")
	end,

	["only a feature in progress, with a command, can be verified"] = function(t)
		helpers.refused(t, "verify_feature", { id = "a" }, "not_found: there is no feature a")
		helpers.update(t, "a")
		helpers.refused(t, "verify_feature", { id = "a" }, "set it in_progress")
		helpers.update(t, "a", { status = "in_progress" })
		fails(t, "has no verification command")
	end,

	["the command passes the gate"] = function(t)
		t.patch('[[row]]\nid = "permissions"\nconfig.deny = ["bash(touch *)"]')
		helpers.start(t, "a", "touch ran")
		t.contains(fails(t, "denied"), "the feature is unchanged")
		t.equal(t.ctx.fs.stat("ran"), nil)
	end,

	["a denial is no failed verification, however it is worded"] = function(t)
		helpers.start(t, "a", "make test")
		t.ctx.on("tools/pre-execute", function(event)
			return if event.name == "bash" then { kind = "deny", reason = "no\n[exit code 1]" } else nil
		end)
		fails(t, "the command gave no result")
	end,

	["the command is confined like any other"] = function(t)
		t.agent.set_permissions("workspace")
		t.write(".wrench/notes.txt", "mine")
		helpers.start(t, "a", "echo theirs > .wrench/notes.txt")
		fails(t, "result: exit code 1")
		t.equal(t.read(".wrench/notes.txt"), "mine")
	end,

	["a pass does not count for a command that was changed while it ran"] = function(t)
		helpers.start(t, "a", "touch began; until test -f go; do sleep 0.02; done")
		t.ctx.all({
			function()
				fails(t, "was changed while it ran")
			end,
			function()
				repeat
					t.ctx.sleep(10)
				until t.ctx.fs.stat("began")
				helpers.update(t, "a", { verification = "make test" })
				t.write("go", "")
			end,
		})
	end,
}
