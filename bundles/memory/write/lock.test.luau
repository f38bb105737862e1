--!permissions full
local json = require("@wrench/json")
local lock = require("./lock")

local CLAIM = { holder = "test", purpose = "test", transaction_id = "1-a", targets = {} }

local function vault_of(t)
	return `{t.ctx.paths.workspace}/vault`
end

return {
	["the lock names this process, and is released when the work fails"] = function(t)
		local root = vault_of(t)
		local owner
		t.fails(function()
			lock.hold(t.ctx, root, CLAIM, function()
				owner = json.decode(t.read(`{root}/{lock.PATH}`))
				error("failed: the disk is full", 0)
			end)
		end, "the disk is full")
		t.equal(owner.pid, t.ctx.app.info().pid)
		t.equal(lock.status(t.ctx, root), nil)
	end,

	["a lock that another writer took over is left to that writer"] = function(t)
		local root = vault_of(t)
		t.fails(function()
			lock.hold(t.ctx, root, CLAIM, function(ensure_held)
				t.write(`{root}/{lock.PATH}`, "{}")
				ensure_held()
			end)
		end, "another writer took over")
		t.equal(t.read(`{root}/{lock.PATH}`), "{}")
	end,
}
