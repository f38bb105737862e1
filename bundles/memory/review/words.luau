--!strict
-- The words of a text as the index sees them, for telling how alike two texts are.

type Set = { [string]: boolean }

local words = {}

--- Also returns how many they are.
function words.of(ctx: Context, content: string): (Set, number)
	local found: Set, count = {}, 0
	for _, token in ctx.index.tokens(content) do
		count += if found[token] then 0 else 1
		found[token] = true
	end
	return found, count
end

function words.shared(a: Set, b: Set): number
	local count = 0
	for word in a do
		count += if b[word] then 1 else 0
	end
	return count
end

return words
