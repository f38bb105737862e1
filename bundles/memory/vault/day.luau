--!strict
-- One day: its raw entries, its distilled events, and which belongs to which. Events carry no ids, so only their
-- content can tell.

local raw = require("./raw")
local sections = require("./sections")
local text = require("@wrench/text")
local vault = require("./vault")

--- A section of the day's event file. `link` explains `ids` and `mixed`; `words` caches its set of words.
export type Event = sections.Section & { ids: { string }?, mixed: boolean?, words: { [string]: boolean }? }

--- `link` explains `event`, `quoted` and `copied`; `health.check_day` sets `paraphrased`.
export type Entry = raw.Entry & { event: Event?, quoted: boolean?, copied: boolean?, paraphrased: boolean? }

--- A shorter body could stand in an event by chance.
local MIN_QUOTE = 16

local day = {}

--- Oldest first.
function day.list(ctx: Context, root: string): { string }
	local stems: { string } = {}
	local seen: { [string]: boolean } = {}
	for _, entry in vault.list(ctx, `{root}/memory/events`) do
		local stem: string = vault.stem(entry.name)
		if vault.is_note(entry) and not seen[stem] then
			seen[stem] = true
			table.insert(stems, stem)
		end
	end
	return stems
end

--- An event gets the `ids` of the entries with its title or quoted in it, and is `mixed` if it only quotes one.
--- An entry gets its `event`, and is `copied` if the event has both its title and its body.
local function link(entries: { any }, events: { any })
	local titled: { [string]: { any } } = {}
	for _, event in events do
		local title = text.fold(event.title)
		titled[title] = titled[title] or {}
		table.insert(titled[title], event)
	end
	local earlier: { [string]: any } = {}
	for _, entry in entries do
		local same_title = titled[text.fold(entry.title)]
		for _, event in same_title or if #entry.body >= MIN_QUOTE then events else {} do
			if string.find(event.body, entry.body, 1, true) then
				entry.event = event
				entry.quoted = true
				entry.copied = same_title ~= nil
				event.mixed = event.mixed or same_title == nil
				break
			end
		end
		-- A correction often keeps the title, which then cannot tell whether the event is the old fact or the new.
		local old = earlier[entry.supersedes or ""]
		if not entry.event and same_title and not (old and old.event == same_title[1]) then
			entry.event = same_title[1]
		elseif old and old.event == entry.event and not old.quoted then
			old.event = nil
		end
		if entry.id then
			earlier[entry.id] = entry
		end
	end
	for _, entry in entries do
		if entry.event and entry.id then
			entry.event.ids = entry.event.ids or {}
			table.insert(entry.event.ids, entry.id)
		end
	end
end

export type Day = {
	raw_path: string,
	event_path: string,
	entries: { Entry },
	events: { Event },
	--- Why a file could not be used, by its path.
	faults: { [string]: string },
}

function day.read(ctx: Context, root: string, stem: string): Day
	local raw_path = `memory/events/{stem}.raw.md`
	local event_path = `memory/events/{stem}.md`
	local raw_text, raw_fault = vault.text(ctx, `{root}/{raw_path}`)
	local event_text, event_fault = vault.text(ctx, `{root}/{event_path}`)
	local entries = raw.parse(sections.without_properties(raw_text))
	local events = {}
	for _, section in sections.parse(sections.without_properties(event_text)) do
		if section.level > 1 or section.body ~= "" then
			table.insert(events, section)
		end
	end
	link(entries, events)
	local faults: any = { [raw_path] = raw_fault, [event_path] = event_fault }
	return {
		raw_path = raw_path,
		event_path = event_path,
		entries = entries :: any,
		events = events :: any,
		faults = faults,
	}
end

--- Adds the ids that these entries supersede to `ids`.
function day.collect_superseded(entries: { Entry }, ids: { [string]: boolean })
	for _, entry in entries do
		if entry.supersedes and entry.supersedes ~= entry.id then
			ids[entry.supersedes] = true
		end
	end
end

--- Whether all that an event says has been superseded.
function day.is_outdated(event: Event, superseded: { [string]: any }): boolean
	for _, id in event.ids or {} :: { string } do
		if not superseded[id] then
			return false
		end
	end
	return event.ids ~= nil and not event.mixed
end

return day
