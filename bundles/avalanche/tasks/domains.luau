--!strict
-- The seven domains. `words` and `patterns` (in Lua's syntax) route a request; `tools` is the mask; `acts` lists
-- which of the three acting classes a task there may ask for. The first is where a request goes that matches none.

export type Domain = {
	name: string,
	title: string,
	words: string,
	patterns: { string },
	tools: string,
	acts: { string },
	advice: string,
}

--- Every domain has these too. `avalanche_rpc` is held to the domain's `acts` by the gate.
local COMMON = { "avalanche_networks", "avalanche_rpc", "load_tools", "mcp__avalanche__*" }

local ALL: { Domain } = {
	{
		name = "accounts",
		title = "C-Chain accounts and transactions",
		words = "account address balance block c-chain fee gas nonce pay receipt send transaction transfer tx wallet",
		patterns = {},
		tools = "balance block transaction receipt fees token build simulate send",
		acts = { "tx:sign", "chain:write" },
		advice = "Simulate or build a transfer before it is sent, and read its receipt afterwards.",
	},
	{
		name = "contracts",
		title = "Contracts, tokens and their events",
		words = "abi allowance bytecode call contract deploy erc-20 erc20 event log revert simulate solidity token usdc",
		patterns = { "%a%w*%([%w,%[%]]*%)" },
		tools = "call token logs balance block transaction receipt fees build simulate send",
		acts = { "tx:sign", "chain:write" },
		advice = "Anyone can give a token any name, so name its address too.",
	},
	{
		name = "staking",
		title = "Validators and staking",
		words = "delegate delegating delegation delegator p-chain reward stake staked staking uptime validator",
		patterns = { "NodeID%-%w+", "%f[%w]P%-%l+1%w+" },
		tools = "validators staking balance block transaction fees send",
		acts = { "chain:write" },
		advice = "A reward is only potential until the stake ends.",
	},
	{
		name = "l1s",
		title = "L1s and subnets",
		words = "appchain blockchain l1 subnet subnet-evm vm",
		patterns = { "%f[%w][Ll]1s?%f[%W]", "[Ss]ubnet" },
		tools = "l1s l1 validators fees transaction",
		acts = {},
		advice = "An L1 has a subnet id, and each of its chains a blockchain id; say which you mean.",
	},
	{
		name = "assets",
		title = "X-Chain assets",
		words = "asset avm denomination utxo x-chain",
		patterns = { "%f[%w]X%-%l+1%w+", "[Xx]%-[Cc]hain" },
		tools = "asset balance block transaction fees send",
		acts = { "chain:write" },
		advice = "Asset names are not unique, so name the asset's id too.",
	},
	{
		name = "interchain",
		title = "Messages and transfers between chains",
		words = "atomic bridge cross-chain export icm import interchain message relayer teleporter warp",
		patterns = { "[Ww]arp", "[Cc]ross%-chain", "[Ii]nterchain" },
		tools = "message logs transaction receipt l1s l1 validators",
		acts = {},
		advice = "That a message was sent does not show that it arrived; check the chain that receives it.",
	},
	{
		name = "nodes",
		title = "Node health and operation",
		words = "admin avalanchego bootstrap bootstrapped debug health healthy node peer profiler sync trace version",
		patterns = {},
		tools = "node peers validators block",
		acts = { "infra:operate" },
		advice = "Public endpoints offer no health check; say so rather than call the node unhealthy.",
	},
}

local domains = { ALL = ALL }

function domains.find(name: string?): Domain?
	for _, domain in ALL do
		if domain.name == name then
			return domain
		end
	end
	return nil
end

function domains.mask(domain: Domain): { string }
	local mask = table.clone(COMMON)
	for name in string.gmatch(domain.tools, "%S+") do
		table.insert(mask, `avalanche_{name}`)
	end
	return mask
end

return domains
