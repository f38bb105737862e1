--!strict
-- The words of a text as the index sees them, for telling how alike two texts are.

type Set = { [string]: boolean }

local word_set = {}

--- Also returns how many they are.
function word_set.of(ctx: Context, content: string): (Set, number)
	local found: Set = {}
	local count = 0
	for _, token in ctx.index.tokens(content) do
		count += if found[token] then 0 else 1
		found[token] = true
	end
	return found, count
end

function word_set.shared(a: Set, b: Set): number
	local count = 0
	for word in a do
		count += if b[word] then 1 else 0
	end
	return count
end

return word_set
