local function collector()
	local pieces = {}
	return pieces, function(text)
		table.insert(pieces, text)
	end
end

return {
	["output comes while the command runs, in whole characters"] = function(t)
		local pieces = {}
		local line = [[printf 'a\xe6\xbc'; until [ -e heard ]; do sleep 0.02; done; printf '\xa2b\xff']]
		local exit = t.ctx.exec.run(line, {
			output = function(text)
				table.insert(pieces, text)
				t.ctx.fs.write("heard", "")
			end,
		})
		t.equal(pieces[1], "a")
		t.equal(table.concat(pieces), "a漢b\u{fffd}")
		t.equal(exit.stdout, "a漢b\xff")
	end,

	["output has stderr too, and nothing for a silent command"] = function(t)
		local pieces, output = collector()
		t.ctx.exec.run("true", { output = output })
		t.equal(pieces, {})
		t.equal(t.ctx.exec.run("echo oops >&2", { output = output }).stderr, "oops\n")
		t.equal(table.concat(pieces), "oops\n")
	end,

	["of a flood, each piece is small and the end is kept"] = function(t)
		local pieces, output = collector()
		t.ctx.exec.run("yes | head -c 3000000; echo last", { output = output })
		for _, piece in pieces do
			t.equal(#piece < 66_000, true)
		end
		t.equal(string.sub(table.concat(pieces), -7), "y\nlast\n")
	end,

	["an error in the function is raised by run"] = function(t)
		t.fails(function()
			t.ctx.exec.run("echo a", { output = error })
		end, "a\n")
		t.fails(function()
			t.ctx.exec.spawn("true", { output = print })
		end, "`output` is for exec.run")
	end,
}
