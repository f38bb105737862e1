--!permissions full

local spill = require("./spill")

return {
	["a spill clears files older than a week, and keeps the rest"] = function(t)
		local folder = `{t.ctx.paths.data}/spill`
		t.write(`{folder}/old.txt`, "old")
		t.write(`{folder}/recent.txt`, "recent")
		t.equal(t.ctx.exec.run({ "touch", "-t", "200001010000", `{folder}/old.txt` }).code, 0)
		local path = spill.save(t.ctx, "new"):match("is in (%S+);")
		t.equal(t.ctx.fs.stat(`{folder}/old.txt`), nil)
		t.equal(t.read(`{folder}/recent.txt`), "recent")
		t.equal(t.read(path), "new\n")
	end,
}
