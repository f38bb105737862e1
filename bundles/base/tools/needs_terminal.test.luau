local needs_terminal = require("./needs_terminal")

local INTERACTIVE = [[
vim
/usr/bin/nvim a.txt
$EDITOR a.txt
git log | less -R
make && env -u X TERM=xterm nano a
cd src; A=1 command vi "$(ls | head -1)"
cat "$(fzf)"
bash -c 'man ls'
sudo make install
ssh host
python3.12
python -i a.py
node
bash
psql -h db app
sqlite3 app.db
redis-cli -p 1234
git commit
git -C src commit --amend
git commit -m x -e
git rebase -i HEAD~3
git add -p
git tag -a v1
gh auth login
docker run -it alpine
crontab -e]]

local UNATTENDED = [[
ls -l
echo vim
grep less a.txt
which vim
command -v vim
vim --version
python3 a.py
node -e 'console.log(1)'
bash -c 'ls'
psql -c 'select 1'
sqlite3 app.db .tables
redis-cli -p 1234 ping
git status
git commit -am "mend vim"
git commit --amend --no-edit
git commit --message=x
git rebase main
git add .
git log -p
gh pr list
docker ps
A=1
echo 'unclosed]]

return {
	["programs that talk to a person are found, wherever they stand in the line"] = function(t)
		for _, line in string.split(INTERACTIVE, "\n") do
			t.equal({ line, needs_terminal(line, {}) }, { line, true })
		end
	end,

	["other lines are left alone"] = function(t)
		for _, line in string.split(UNATTENDED, "\n") do
			t.equal({ line, needs_terminal(line, {}) }, { line, false })
		end
	end,

	["the user lists more, by program or by first arguments"] = function(t)
		local listed = { "mytui", "make menuconfig" }
		t.equal(needs_terminal("./bin/mytui --all", listed), true)
		t.equal(needs_terminal("make menuconfig", listed), true)
		t.equal(needs_terminal("make test; mytuix", listed), false)
	end,

	["with no terminal to give, a listed program runs like any other"] = function(t)
		t.patch('[[row]]\nid = "tool-bash"\nconfig.terminal_programs = ["echo"]')
		t.type("!echo $((6 * 7))\n")
		t.agent.wait()
		t.equal(t.shown[#t.shown], "42")
	end,
}
