--!strict
-- A Jupyter notebook as cells, without the JSON and the images that make up most of its bytes.

local json = require("@wrench/json")
local text = require("@wrench/text")

local MAX_OUTPUT = 2000

local notebook = {}

notebook.NOTE = "[a notebook, shown as cells; edit and grep see its JSON, where each line of source is a string]"

--- A notebook holds a text as one string, or as a list of lines.
local function joined(value: any): string
	local whole = if type(value) == "table" then table.concat(value) else value
	return (string.gsub(whole, "\n$", ""))
end

local function output_text(output: any): string
	if output.output_type == "error" then
		return `{output.ename}: {output.evalue}`
	elseif output.text then
		return joined(output.text)
	end
	local others: { string } = {}
	for media_type in output.data do
		if media_type ~= "text/plain" then
			table.insert(others, `[{media_type}]`)
		end
	end
	table.sort(others)
	if output.data["text/plain"] then
		table.insert(others, joined(output.data["text/plain"]))
	end
	return table.concat(others, " ")
end

local function render(content: string): string
	local blocks: { string } = {}
	for index, cell in ipairs(json.decode(content).cells) do
		table.insert(blocks, `# %% cell {index} [{cell.cell_type}]\n{joined(cell.source)}`)
		for _, output in cell.outputs or {} do
			table.insert(blocks, `# output\n{text.excerpt(text.clean(output_text(output)), MAX_OUTPUT)}`)
		end
	end
	return table.concat(blocks, "\n")
end

--- Nil if it has no cells, or is broken: then its JSON is what has to be seen.
function notebook.cells(content: string): string?
	local ok, cells = pcall(render, content)
	return if ok and cells ~= "" then cells else nil
end

function notebook.expect_still_json(path: string, before: string, after: string)
	if not string.find(path, "%.ipynb$") or pcall(json.decode, after, nil) or not pcall(json.decode, before, nil) then
		return
	end
	local cure =
		[[Each line of source is a JSON string there: in `new`, write \" for ", \\ for \ and \n for a line break]]
	error(`invalid: the edit would leave {path} as invalid JSON, so nothing was written. {cure}`, 0)
end

return notebook
