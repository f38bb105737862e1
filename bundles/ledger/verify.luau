--!strict
-- Checks the chain, and the receipts against it. It changes nothing.

local chain = require("./chain")
local receipts = require("./receipts")

local FILES_BETWEEN_WAITS = 200

--- `line` is the first that is wrong, where the fault is the ledger's rather than a receipt's.
export type Report = {
	ok: boolean,
	path: string,
	lines: number,
	head: string,
	receipts: number,
	line: number?,
	error: string?,
	note: string?,
}

type Claim = { name: string, head: string }

local function report_fault(report: Report, line: number?, problem: string)
	if report.ok then
		report.ok = false
		report.line = line
		report.error = problem
	end
end

--- What the receipts say the head was, by entry; and the first receipt that is itself damaged.
local function read_claims(
	ctx: Context,
	report: Report,
	outside: { [string]: string }
): ({ [number]: { Claim } }, string?)
	local claims: { [number]: { Claim } } = {}
	local damage: string? = nil
	local function add(name: string, source: string)
		local receipt, fault = receipts.parse(source)
		report.receipts += 1
		if not receipt then
			damage = damage or `the receipt {name} {fault}`
			return
		end
		local own: { Claim } = claims[receipt.lines] or {}
		own[#own + 1] = { name = name, head = receipt.head }
		claims[receipt.lines] = own
	end
	for index, id in receipts.ids(ctx, math.huge) do
		add(id, receipts.read(ctx, id))
		if index % FILES_BETWEEN_WAITS == 0 then
			ctx.sleep(0)
		end
	end
	for name, source in outside do
		add(name, source)
	end
	return claims, damage
end

--- Returns the number of the last line that is in order.
local function check_chain(ctx: Context, report: Report, claims: { [number]: { Claim } }): number
	local before = 0
	local last_confirmed_line = 0
	local is_gap = false
	chain.scan(ctx, 0, function(line: string, number: number, whole: boolean)
		if not report.ok and not is_gap then
			return
		end
		local entry, fault = chain.parse(line)
		local due = report.lines + 1
		if is_gap then
			if entry and entry.seq == due then
				report.error = `line {report.line} was reordered: entry {due} is now on line {number}`
				is_gap = false
			end
		elseif not entry and not whole then
			report.note = `line {number} is unfinished, as after a crash; the next call moves it aside`
		elseif not entry then
			report_fault(report, number, `line {number} {fault}`)
		elseif entry.seq > due then
			is_gap = true
			report_fault(
				report,
				number,
				`line {number} was removed: entry {entry.seq} stands where entry {due} belongs`
			)
		elseif entry.seq < due then
			report_fault(report, number, `line {number} was inserted: it repeats entry {entry.seq}`)
		elseif entry.prev ~= report.head then
			local changed = if before > 0 then before else number
			report_fault(report, changed, `line {changed} was changed: the hash that the chain has for it is another`)
		else
			local own: { Claim } = claims[due] or {}
			for _, claim in own do
				if claim.head ~= entry.hash then
					local span = if last_confirmed_line + 1 == number then "" else `, or one up to line {number},`
					local problem =
						`line {last_confirmed_line + 1}{span} was rewritten: the receipt {claim.name} has another hash`
					return report_fault(report, last_confirmed_line + 1, problem)
				end
			end
			before = number
			last_confirmed_line = if #own > 0 then number else last_confirmed_line
			report.lines = due
			report.head = entry.hash :: string
		end
	end)
	return before
end

local verify = {}

--- `outside` maps names to the text of receipts that were kept elsewhere.
function verify.run(ctx: Context, outside: { [string]: string }): Report
	local report: Report = { ok = true, path = chain.path(ctx), lines = 0, head = chain.START.hash, receipts = 0 }
	-- Receipts come first: one that another process issues meanwhile would seem to reach past the end.
	local claims, damage = read_claims(ctx, report, outside)
	local last = check_chain(ctx, report, claims)
	local reach = 0
	for seq in claims do
		reach = math.max(reach, seq)
	end
	if reach > report.lines then
		local witness = `the receipt {claims[reach][1].name} reaches entry {reach}`
		report_fault(report, last + 1, `line {last + 1} was removed: the tail is cut, and {witness}`)
	end
	if damage then
		report_fault(report, nil, damage)
	end
	report.note = if report.ok then report.note else nil
	return report
end

return verify
