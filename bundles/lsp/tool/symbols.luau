--!strict
-- A file's outline, and where in the file a name stands.

local client = require("../protocol/client")
local source = require("../protocol/source")
local uri = require("../protocol/uri")

local MAX_TRIED = 20

--- By the protocol's SymbolKind.
local KINDS = string.split(
	"file,module,namespace,package,class,method,property,field,constructor,enum,interface,function,variable,constant,"
		.. "string,number,boolean,array,object,key,null,member,struct,event,operator,type parameter",
	","
)
--- What is inside these is local, and only clutters an outline.
local HAS_LOCALS = { method = true, constructor = true, ["function"] = true, variable = true, constant = true }

--- Lines count from 1. `line` has the name, and `first` and `last` bound the whole.
export type Symbol = {
	name: string,
	kind: string,
	parent: string?,
	depth: number,
	line: number,
	first: number,
	last: number,
}

local symbols = {}

--- Takes both forms: a tree of DocumentSymbol, and a list of SymbolInformation.
local function flatten(items: { any }, parent: Symbol?, into: { Symbol })
	local function range_of(item: any): source.Range
		return item.range or item.location.range
	end
	table.sort(items, function(a: any, b: any): boolean
		return range_of(a).start.line < range_of(b).start.line
	end)
	for _, item in items do
		local range = range_of(item)
		local symbol: Symbol = {
			name = item.name,
			kind = KINDS[item.kind] or "symbol",
			parent = if parent then parent.name else item.containerName,
			depth = if parent then parent.depth + 1 else 0,
			line = (item.selectionRange or range).start.line + 1,
			first = range.start.line + 1,
			last = range["end"].line + 1,
		}
		table.insert(into, symbol)
		if item.children and not (HAS_LOCALS :: any)[symbol.kind] then
			flatten(item.children, symbol, into)
		end
	end
end

function symbols.outline(peer: client.Client, file: string): { Symbol }
	local outline: { Symbol } = {}
	local params = { textDocument = { uri = uri.from_path(file) } }
	flatten(peer.request("textDocument/documentSymbol", params) or {}, nil, outline)
	return outline
end

--- Splits "Parser.parse" or "Parser::parse" into the name and what holds it.
function symbols.split(symbol: string): (string, string?)
	local parent, name = string.match(symbol, "([^.:]+)[.:]+([^.:]+)$")
	return name or symbol, parent
end

local function is_word_byte(byte: string): boolean
	return string.find(byte, "[%w_\128-\255]") ~= nil
end

--- Each place where `name` stands as a whole word.
local function occurrences(text: string, name: string): { source.Position }
	local positions: { source.Position } = {}
	for number, line in source.lines(text) do
		local from, to = string.find(line.text, name, 1, true)
		while from and to do
			local before = string.sub(line.text, from - 1, from - 1)
			if not is_word_byte(before) and not is_word_byte(string.sub(line.text, to + 1, to + 1)) then
				table.insert(positions, { line = number - 1, character = source.column(line.text, from) })
			end
			from, to = string.find(line.text, name, to + 1, true)
		end
	end
	return positions
end

local function on_lines(positions: { source.Position }, first: number, last: number): { source.Position }
	local kept: { source.Position } = {}
	for _, position in positions do
		if position.line + 1 >= first and position.line + 1 <= last then
			table.insert(kept, position)
		end
	end
	return kept
end

local function line_list(positions: { source.Position }): string
	local numbers: { number } = {}
	for index = 1, math.min(#positions, MAX_TRIED) do
		numbers[index] = positions[index].line + 1
	end
	return table.concat(numbers, ", ")
end

local function declarations(
	peer: client.Client,
	file: string,
	symbol: string,
	all: { source.Position }
): { source.Position }
	local name, parent = symbols.split(symbol)
	local found: { source.Position } = {}
	if not peer.capabilities.documentSymbolProvider then
		return found
	end
	for _, entry in symbols.outline(peer, file) do
		local fits_parent = not parent or string.find(entry.parent or "", parent, 1, true)
		if entry.name == name and fits_parent then
			table.insert(found, on_lines(all, entry.line, entry.last)[1])
		end
	end
	return found
end

--- The position that the model means: on `line` if it gave one, or else the declaration, or else the first use.
function symbols.locate(peer: client.Client, file: string, text: string, symbol: string, line: number?): source.Position
	local all = occurrences(text, (symbols.split(symbol)))
	if #all == 0 then
		error(`not_found: \`{symbol}\` is not in {file}; find it with grep`, 0)
	end
	local candidates = all
	if line then
		candidates = on_lines(all, line, line)
		if #candidates == 0 then
			error(`not_found: \`{symbol}\` is not on line {line}, but on {line_list(all)}`, 0)
		end
	else
		local declared = declarations(peer, file, symbol, all)
		if #declared > 1 then
			error(`invalid: {file} declares \`{symbol}\` on lines {line_list(declared)}; give \`line\``, 0)
		elseif #declared == 1 then
			return declared[1]
		end
	end
	-- The first may be in a comment or a string, where the server knows no definition.
	if #candidates > 1 and peer.capabilities.definitionProvider then
		for index = 1, math.min(#candidates, MAX_TRIED) do
			local params = { textDocument = { uri = uri.from_path(file) }, position = candidates[index] }
			if next(peer.request("textDocument/definition", params) or {}) ~= nil then
				return candidates[index]
			end
		end
	end
	return candidates[1]
end

return symbols
