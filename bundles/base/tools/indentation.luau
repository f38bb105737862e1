--!strict
-- Works out how a model's indentation maps onto a file's.

--- The indentation of one line, as the model gave it and as the file has it.
export type Pair = { given: string, actual: string }

--- One level of indentation in each.
type Units = { given: string, actual: string }

--- The likeliest first. With a unit of one space, a block is only moved.
local UNITS: { Units } = {
	{ given = " ", actual = " " },
	{ given = "    ", actual = "\t" },
	{ given = "  ", actual = "\t" },
	{ given = "\t", actual = "\t" },
	{ given = "\t", actual = "    " },
	{ given = "\t", actual = "  " },
	{ given = "  ", actual = "    " },
	{ given = "    ", actual = "  " },
}

local indentation = {}

function indentation.of(line: string): string
	return string.match(line, "^[ \t]*") :: string
end

--- The levels, and the spaces that follow them for alignment. Nil if it is not made of that unit.
local function levels(indent: string, unit: string): (number?, string)
	local count = 0
	while string.sub(indent, count * #unit + 1, (count + 1) * #unit) == unit do
		count += 1
	end
	local rest = string.sub(indent, count * #unit + 1)
	return if string.find(rest, "\t", 1, true) then nil else count, rest
end

--- By how many levels the file is deeper, if all lines agree.
local function common_shift(samples: { Pair }, units: Units): number?
	local shift: number? = nil
	for _, pair in samples do
		local given, given_rest = levels(pair.given, units.given)
		local actual, actual_rest = levels(pair.actual, units.actual)
		if not given or not actual or given_rest ~= actual_rest or shift and shift ~= actual - given then
			return nil
		end
		shift = actual - given
	end
	return shift
end

local function converted(indents: { string }, units: Units, shift: number): { string }?
	local result: { string } = {}
	for index, indent in indents do
		local count, rest = levels(indent, units.given)
		if not count or count + shift < 0 then
			return nil
		end
		result[index] = string.rep(units.actual, count + shift) .. rest
	end
	return result
end

--- `indents` as the file would have them, or nil if no one rule explains all the samples.
function indentation.fit(samples: { Pair }, indents: { string }, may_shift: boolean): { string }?
	for _, units in UNITS do
		local shift = common_shift(samples, units)
		local fitted = shift and (may_shift or shift == 0) and converted(indents, units, shift)
		if fitted then
			return fitted
		end
	end
	return nil
end

return indentation
