--!strict
-- What a query asks for, and whether it refers to the past at all.

local calendar = require("../vault/calendar")
local text = require("@wrench/text")

--- `words` is the query without the words that only frame a question, and `dates` its days and months.
--- `characters` has each of its Han characters apart, since many Chinese words are a single one.
export type Query = {
	folded: string,
	words: string,
	characters: string,
	dates: { string },
	reasons: { string },
	has_subject: boolean,
}

--- English phrases match whole words; Chinese ones match anywhere.
local SIGNALS = {
	{
		reason = "history-reference",
		phrases = "上次,之前,以前,过去,历史,继续,还记得,记得,当时,曾经,前面,刚才,上回,昨天,前天,上周,做了什么,last time,last session,last week,last month,"
			.. "yesterday,earlier,previously,previous,before,ago,remember,recall,remind me,did we,did i,did you,have we,"
			.. "we decided,we agreed,we discussed,back then,in the past,history,continue,left off,as usual",
	},
	{
		reason = "evidence-request",
		phrases = "依据,证据,来源,原始记录,原始步骤,复盘轨迹,会话日志,为什么这样决定,evidence,rationale,source of,source for,on what basis,"
			.. "why did,why was,original record,session log",
	},
	{
		reason = "correction",
		phrases = "不对,不是这个,还没,没有修完,之前说过,你忘了,漏了,未覆盖,you forgot,you missed,i told you,i said,already said,that s wrong,"
			.. "that is wrong,not what i,still not,still broken",
	},
	{
		reason = "memory-entity",
		phrases = "冷层,热包,记忆系统,vault,agents md,rule md,rules md,event,events,your memory,my notes",
	},
}

--- These say that the user is asking, never what about.
local QUESTION_PHRASES = "还记得,之前说过,你忘了,上次,上回,之前,以前,刚才,记得,请问,为什么,是什么,什么,怎么样,怎么,如何,多少,哪些,哪个,哪里,我们,"
	.. "last time,last session,remind me,you forgot,i told you,remember,previously,earlier"
local STOP_WORDS = " a about an and are as at be been by can could did do does for from had has have how i in is it its me my "
	.. "of on or our please s should that the their there these they this those to was we were what when where which who "
	.. "whom whose why will with would you your "
local PARTICLES = " 的 了 是 在 有 和 吗 呢 吧 啊 谁 哪 几 个 这 那 "
local ACKNOWLEDGEMENTS =
	" 好 好的 ok okay 收到 谢谢 感谢 结束 先这样 嗯 行 请 吧 吗 呢 的 了 thanks thank yes sure "
local DAYS_AGO = { "today,今天", "yesterday,昨天", "前天" }
local PUNCTUATION = { "。", "、", "“", "”", "‘", "’", "《", "》", "「", "」" }

local query = {}

--- Each word between two spaces of its own, so that phrases can be found and removed as plain text.
local function spaced(folded: string): string
	for _, mark in PUNCTUATION do
		folded = string.gsub(folded, mark, " ")
	end
	local words = string.gsub(folded, "[%p%s]+", " ")
	return ` {words} `
end

local function as_pattern(phrase: string): string
	return if string.find(phrase, "^%l") then `%f[%w]{phrase}%f[%W]` else phrase
end

local function remove_phrases(words: string, phrases: string): string
	for _, phrase in string.split(phrases, ",") do
		if string.find(words, phrase, 1, true) then
			words = string.gsub(words, as_pattern(phrase), " ")
		end
	end
	return words
end

local function remove_words(words: string, list: string): string
	local kept: { string } = {}
	for word in string.gmatch(words, "%S+") do
		if not string.find(list, ` {word} `, 1, true) then
			table.insert(kept, word)
		end
	end
	return table.concat(kept, " ")
end

--- As "2026-03" or "2026-03-04".
local function dates_in(folded: string): { string }
	local dates: { string } = {}
	local plain = string.gsub(string.gsub(folded, " ?年 ?", "-"), " ?月 ?", "-")
	for year, month, day in string.gmatch(plain, "%f[%d](20%d%d)[./-](%d%d?)%f[%D][./-]?(%d?%d?)") do
		local number = tonumber(month) or 0
		if number >= 1 and number <= 12 then
			local date = string.format("%s-%02d", year :: string, number)
			table.insert(dates, if day == "" then date else string.format("%s-%02d", date, tonumber(day) or 0))
		end
	end
	return dates
end

local function characters_in(words: string): string
	local characters: { string } = {}
	for _, code in utf8.codes(words) do
		if code >= 0x3400 and code <= 0x9FFF then
			table.insert(characters, utf8.char(code))
		end
	end
	return remove_words(table.concat(characters, " "), PARTICLES)
end

function query.parse(source: string): Query
	local folded = text.trim((string.gsub(text.fold(source), "%s+", " ")))
	local all = spaced(folded)
	local dates = dates_in(folded)
	local reasons: { string } = {}
	local subject = remove_phrases(all, QUESTION_PHRASES)
	local words = remove_words(subject, STOP_WORDS)
	for _, signal in SIGNALS do
		local is_rule = signal.reason == "memory-entity"
			and (string.find(all, "规则 ?%d") or string.find(all, " rule %d"))
		if is_rule or remove_phrases(all, signal.phrases) ~= all then
			table.insert(reasons, signal.reason)
		end
		subject = remove_phrases(subject, signal.phrases)
	end
	if #dates > 0 then
		table.insert(reasons, "dated-reference")
	end
	for index, names in DAYS_AGO do
		if remove_phrases(all, names) ~= all then
			dates[#dates + 1] = calendar.days_ago(index - 1)
		end
	end
	subject = remove_words(subject, STOP_WORDS .. ACKNOWLEDGEMENTS)
	return {
		folded = folded,
		words = if words == "" then text.trim(all) else words,
		characters = characters_in(words),
		dates = dates,
		reasons = reasons,
		has_subject = #dates > 0 or (utf8.len(subject) or 0) >= 2,
	}
end

return query
