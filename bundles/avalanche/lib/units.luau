--!strict
-- Amounts are decimal text from end to end: a Luau number loses wei above 0.009 AVAX.

local bigint = require("@wrench/bigint")

local units = {}

--- 1500 with three decimals is "1.5".
function units.decimal(amount: Integer, decimals: number): string
	local digits, minuses = string.gsub(bigint.format(amount), "^%-", "")
	local padded = string.rep("0", decimals + 1 - #digits) .. digits
	local fraction = string.gsub(string.sub(padded, #padded - decimals + 1), "0+$", "")
	local whole = string.rep("-", minuses) .. string.sub(padded, 1, #padded - decimals)
	return whole .. (if fraction == "" then "" else `.{fraction}`)
end

--- The reverse, which never rounds.
function units.parse(amount: string, decimals: number): string
	local whole, fraction = string.match(amount, "^(%d+)%.(%d+)$")
	whole = whole or string.match(amount, "^%d+$")
	if not whole or #whole > 50 then
		error(`invalid: "{amount}" is not an amount; write digits with an optional point, as in "1.5"`, 0)
	end
	local digits = string.gsub(fraction or "", "0+$", "")
	if #digits > decimals then
		error(`invalid: "{amount}" has more than {decimals} decimal places, and amounts are never rounded`, 0)
	end
	return bigint.format(whole .. digits .. string.rep("0", decimals - #digits))
end

--- In whole units, and in the smallest. What a node left out stays nil.
function units.show(amount: Integer?, decimals: number, symbol: string, smallest: string): string?
	if amount == nil then
		return nil
	end
	return `{units.decimal(amount, decimals)} {symbol} ({bigint.format(amount)} {smallest})`
end

function units.wei(amount: Integer?, symbol: string): string?
	return units.show(amount, 18, symbol, "wei")
end

function units.navax(amount: Integer?): string?
	return units.show(amount, 9, "AVAX", "nAVAX")
end

function units.gas_price(amount: Integer?): string?
	return units.show(amount, 9, "gwei", "wei")
end

function units.count(amount: Integer?): string?
	return if amount == nil then nil else bigint.format(amount)
end

--- As the EVM's methods take it.
function units.quantity(amount: Integer): string
	return `0x{bigint.format(amount, 16)}`
end

return units
