--!permissions full
local hash = require("@wrench/hash")
local json = require("@wrench/json")
local kit = require("../fixtures/kit")
local time = require("@wrench/time")

local LOCK, RAW = "memory/.vault.lock", "memory/events/2026-03-04.raw.md"
local STUCK = "memory/.vault-transactions/1772625700-5f1d2c3b4a594e6f8a7b9c0d1e2f3a4b"

local function entry(more)
	local args = { op = "raw", title = "Title", body = "Body.", source = "test" }
	for key, value in more or {} do
		args[key] = value
	end
	return args
end

local function refused(t, args, reason)
	t.fails(function()
		t.call("memory_write", args)
	end, reason)
end

--- The keys and types of a JSON file, and its schema.
local function shape(content)
	local function of(value, key)
		if type(value) ~= "table" or value == json.null then
			return if key == "schema" then value else type(value)
		end
		local types = {}
		for name, item in value do
			types[name] = of(item, name)
		end
		return types
	end
	return of(json.decode(content, { keep_nulls = true }))
end

--- The lock of a writer that is alive and well.
local function living(t, changes)
	local owner, now = json.decode(kit(t).fixture("v1/lock.txt")), time.now() / 1000
	owner.pid, owner.process_start, owner.heartbeat_at, owner.lease_until = 1, nil, now, now + 30
	for key, value in changes or {} do
		owner[key] = value
	end
	return json.encode(owner)
end

return {
	["an entry has the original's form, byte for byte"] = function(t)
		local v = kit(t)
		local args = { op = "raw", title = " Staging\r\nport ", body = "staging uses port 8443.\r\n", source = "s1" }
		args.date = "2026-03-04"
		local id = v.apply(args).entry_id
		assert(string.find(id, `^{string.rep("%x", 12)}4%x%x%x[89ab]{string.rep("%x", 15)}$`), id)
		local written = string.gsub(v.get(RAW), id, "7668f2c8cc804e8d92e33740cf3d787f")
		written = string.gsub(written, '"ts": [%d.]+', '"ts": 1772625600.6180952')
		written = string.gsub(written, '"session_id": "[^"]+"', '"session_id": null')
		t.equal(written, string.match(v.fixture("original/raw.md"), "^(.-\n\n)## 备份"))
	end,

	["manifest and receipt keep their stored form, and the before-image is kept"] = function(t)
		local v = kit(t)
		v.put("projects/a.md", "old\n")
		local args =
			{ op = "replace", target = "projects/a.md", newText = "new\n", expectedSha256 = hash.sha256("old\n") }
		local folder = `{v.transactions}/{v.apply(args).transaction_id}`
		t.equal(shape(v.get(`{folder}/manifest.json`)), shape(v.fixture("v1/replace-manifest.txt")))
		t.equal(shape(v.get(`{folder}/receipt.json`)), shape(v.fixture("v1/replace-receipt.txt")))
		t.equal({ v.get(`{folder}/before/0000.bin`), v.get("projects/a.md") }, { "old\n", "new\n" })
		folder = `{v.transactions}/{v.apply(entry()).transaction_id}`
		t.equal(shape(v.get(`{folder}/manifest.json`)), shape(v.fixture("v1/append-manifest.txt")))
	end,

	["a dry run shows the diff and the hash, asks nobody and makes nothing"] = function(t)
		local v = kit(t)
		t.contains(t.call("memory_write", entry()), "+Body.")
		t.equal(t.ctx.fs.stat(v.root), nil)
		v.put("projects/a.md", "old\n")
		local said = t.call("memory_write", { op = "replace", target = "projects/a.md", newText = "new\n" })
		t.contains(said, "-old\n+new")
		t.contains(said, `expectedSha256: {hash.sha256("old\n")}`)
		t.equal(t.approvals, {})
	end,

	["each write needs a person's yes, even with full permissions and a plugin that allows all"] = function(t)
		local v = kit(t)
		t.ctx.on("approval/request", function()
			return { kind = "allow" }
		end)
		t.answer("always")
		t.call("memory_write", entry({ apply = true }))
		local before = v.state()
		refused(t, entry({ apply = true }), "denied")
		t.equal(#t.approvals, 2)
		t.equal(v.state(), before)
	end,

	["read-only mode refuses a write, and still recalls"] = function(t)
		local v = kit(t)
		v.original()
		t.agent.set_permissions("read-only")
		refused(t, entry({ apply = true }), "read-only")
		t.equal(v.titles("invoice"), { "work > Layout" })
	end,

	["bad arguments are refused with their cure, and nobody is asked"] = function(t)
		local v = kit(t)
		v.original()
		v.put("projects/latin1.md", "caf\xe9 au lait")
		local function replace(target)
			return { op = "replace", target = target, newText = "x" }
		end
		local before = v.state()
		for reason, args in
			{
				["title must have 1 to 180 bytes"] = entry({ title = string.rep("题", 61) }),
				["body must have 1 to"] = entry({ body = " \n" }),
				["U+001B"] = entry({ body = "a\27[2J" }),
				["does not take target"] = entry({ target = "a.md" }),
				["needs source"] = { op = "raw", title = "a", body = "b" },
				["32 hexadecimal digits"] = entry({ kind = "tombstone", supersedes = ".*" }),
				["supersede that one"] = entry({ kind = "tombstone", supersedes = "1b0c5d7e9a2f4c6b8d3e5f7a9c1b2d4e" }),
				["outside the vault"] = replace("../config.md"),
				["append-only"] = replace(RAW),
				["not hidden"] = replace(".obsidian/a.md"),
				["is generated"] = replace("memory/rules-core.md"),
				["not UTF-8"] = replace("projects/latin1.md"),
				["has no rule 9"] = { op = "cite", rule = "9" },
			}
		do
			refused(t, args, reason)
			args.apply = true
			refused(t, args, reason)
		end
		t.equal({ v.state(), t.approvals }, { before, {} })
	end,

	["a link cannot lead a write out of the vault"] = function(t)
		local v = kit(t)
		v.original()
		t.equal(t.ctx.exec.run({ "ln", "-s", t.ctx.paths.workspace, `{v.root}/projects/out` }).code, 0)
		refused(t, { op = "replace", target = "projects/out/a.md", newText = "x" }, "outside the vault")
	end,

	["a file that changed since the dry run is kept"] = function(t)
		local v = kit(t)
		v.put("projects/a.md", "old\n")
		local args = { op = "replace", target = "projects/a.md", newText = "new\n" }
		args.expectedSha256 = select(2, t.call("memory_write", args)).sha256
		v.put("projects/a.md", "edited\n")
		args.apply = true
		refused(t, args, "conflict:")
		t.equal(v.get("projects/a.md"), "edited\n")
	end,

	["an append keeps every byte, also after a last line with no ending"] = function(t)
		local v = kit(t)
		v.put(RAW, "## By hand\r\nno ending")
		v.remember("Added", "Appended text.", { date = "2026-03-04" })
		t.contains(v.get(RAW), "## By hand\r\nno ending\n\n## Added\n")
	end,

	["citing changes one count, and promotes the rule to the core"] = function(t)
		local v = kit(t)
		v.original(function(content)
			return (string.gsub(content, "\n", "\r\n"))
		end)
		local before = v.get("memory/rules.md")
		v.apply({ op = "cite", rule = "3b" })
		t.equal(v.get("memory/rules.md"), (string.gsub(before, "3b. ⏱×1", "3b. ⏱×2")))
		t.contains(v.get("memory/rules-core.md"), "3b. ⏱×2 Tag each release.\n   The tag starts with v.")
		v.put("memory/rules.md", "1. ⏱×0 a\n1. ⏱×0 b\n")
		refused(t, { op = "cite", rule = "1" }, "renumber one")
	end,

	["a writer waits for a living owner"] = function(t)
		local v = kit(t)
		v.put(LOCK, living(t))
		local meanwhile = t.ctx.all({
			function()
				return v.remember("Patient", "Waited.")
			end,
			function()
				t.ctx.sleep(200)
				local seen = { lock = v.get(LOCK) ~= nil, events = t.ctx.fs.stat(`{v.root}/memory/events`) }
				t.ctx.fs.remove(`{v.root}/{LOCK}`)
				return seen
			end,
		})[2]
		t.equal(meanwhile, { lock = true })
		t.equal(v.titles("waited"), { "Patient" })
	end,

	["a stale lock is taken over, and the reason recorded"] = function(t)
		local v = kit(t)
		local folder = `{v.root}/{v.transactions}/recoveries`
		for reason, content in
			{
				["owner-process-dead"] = living(t, { pid = 99999999 }),
				["owner-pid-reused"] = living(t, { process_start = "never" }),
				["lease-expired"] = living(t, { heartbeat_at = 1, lease_until = 31 }),
				["legacy-stale"] = '{"at": 1}',
				["corrupt-lock"] = "{",
			}
		do
			v.put(LOCK, content)
			t.equal(t.ctx.exec.run({ "touch", "-t", "202001010000", `{v.root}/{LOCK}` }).code, 0)
			v.remember("a", "b")
			local file = t.ctx.fs.glob("lock-*.json", { path = folder })[1]
			local record = json.decode(t.read(file))
			t.equal({ record.schema, record.reason }, { "dsh-vault-lock-recovery-v1", reason })
			t.ctx.fs.remove(file)
		end
	end,

	["our own torn append is cut off, unless somebody has written after it"] = function(t)
		local v = kit(t)
		local head, tail = string.match(v.fixture("original/raw.md"), "^(.-)(## 备份.-\n\n)")
		for _, case in
			{
				{ string.sub(tail, 1, 1), "" },
				{ string.sub(tail, 1, 5), "" },
				{ string.sub(tail, 1, -7), "" },
				{ tail, tail },
				{ "## 备份\nby hand\n", "## 备份\nby hand\n" },
			}
		do
			v.put(`{STUCK}/manifest.json`, v.fixture("original/append-manifest.txt"))
			v.put(`{STUCK}/append.bin`, tail)
			v.put(RAW, head .. case[1])
			v.apply({ op = "recover" })
			t.equal(v.get(RAW), head .. case[2])
		end
	end,

	["an append that the original tore inside a character does not cost the day"] = function(t)
		local v = kit(t)
		v.put(`{STUCK}/manifest.json`, v.fixture("original/append-manifest.txt"))
		v.put(RAW, string.match(v.fixture("original/raw.md"), "^.-数据库\xe6"))
		v.remember("Next", "Afterwards.", { date = "2026-03-04" })
		t.equal({ v.titles("staging"), v.titles("afterwards") }, { { "Staging port" }, { "Next" } })
		t.equal(v.hits("数据库")[1].altered, true)
	end,

	["recovery uses no damaged before-image, and touches nothing outside the vault"] = function(t)
		local v = kit(t)
		local manifest = json.decode(v.fixture("original/replace-manifest.txt"))
		v.put(`{STUCK}/manifest.json`, json.encode(manifest))
		v.put(`{STUCK}/before/0000.bin`, "ol")
		v.put("projects/work/work.md", "new\n")
		t.equal(v.apply({ op = "recover" }).recovered[1].reason, "before-image-damaged")
		t.write("outside.md", "new\n")
		manifest.operations[1].target = `{t.ctx.paths.workspace}/outside.md`
		v.put(`{STUCK}/manifest.json`, json.encode(manifest))
		v.put(`{STUCK}/before/0000.bin`, "old\n")
		t.equal(v.apply({ op = "recover" }).recovered[1].reason, "target-outside-vault")
		t.equal({ v.get("projects/work/work.md"), t.read("outside.md") }, { "new\n", "new\n" })
	end,

	["a manifest that cannot be read is set aside, and blocks nothing"] = function(t)
		local v = kit(t)
		for _, content in { "{", "[]", '{"state": 3}', '{"state": "committing", "operations": [7, {"kind": 1}]}' } do
			v.put(`{STUCK}/manifest.json`, content)
			t.equal(#v.apply(entry()).recovered, 1)
			t.equal(t.call("memory_write", { op = "recover" }), "Dry run: there is nothing to recover.")
		end
	end,

	["an argument that is left empty counts as not given"] = function(t)
		local v = kit(t)
		v.remember("Port", "It is 8443.", { supersedes = "", date = "", target = "", newText = "", rule = "" })
		t.equal(v.titles("port"), { "Port" })
	end,

	["the diff of a CRLF file shows only the lines that change"] = function(t)
		kit(t).put("projects/p/p.md", "\u{FEFF}one\r\ntwo\r\n")
		local said = t.call("memory_write", { op = "replace", target = "projects/p/p.md", newText = "one\n2\n" })
		t.contains(said, "\n one\n-two\n+2\n")
	end,

	["a note that recall would never find comes with a warning"] = function(t)
		local function preview(target)
			return (t.call("memory_write", { op = "replace", target = target, newText = "1. ⏱×5 Use pnpm.\n" }))
		end
		t.contains(preview("memory/preferences.md"), "recall will not find it")
		for _, target in { "memory/rules.md", "memory/user_profile.md", "projects/p/p.md", "memory/index/a.md" } do
			t.lacks(preview(target), "will not find")
		end
	end,

	["an append is recovered in a vault that has moved out of a folder named projects"] = function(t)
		local v = kit(t)
		v.original()
		local manifest = json.decode(v.fixture("original/append-manifest.txt"))
		manifest.operations[1].target = "/home/ana/projects/notes/memory/events/2026-03-04.raw.md"
		v.put(`{v.transactions}/1-a/manifest.json`, json.encode(manifest))
		t.equal(v.apply({ op = "recover" }).recovered[1].state, "committed_recovered")
	end,
}
