--!strict
-- The class of each RPC method. A name counts only if it is here letter for letter: never by prefix or by case.

local text = require("@wrench/text")

--- By class, then by prefix.
local LISTS: { [string]: { [string]: string } } = {
	["chain:read"] = {
		eth_ = [[baseFee blockNumber call callDetailed chainId feeHistory gasPrice getBalance getBlockByHash
			getBlockByNumber getBlockReceipts getBlockTransactionCountByHash getBlockTransactionCountByNumber
			getChainConfig getCode getLogs getProof getStorageAt getTransactionByBlockHashAndIndex
			getTransactionByBlockNumberAndIndex getTransactionByHash getTransactionCount getTransactionReceipt
			maxPriorityFeePerGas suggestPriceOptions]],
		net_ = "version",
		warp_ = "getMessage",
		["platform."] = [[getBalance getBlock getBlockByHeight getBlockchains getBlockchainStatus getCurrentSupply
			getCurrentValidators getFeeConfig getFeeState getHeight getL1Validator getMinStake getProposedHeight
			getRewardUTXOs getStake getStakingAssetID getSubnet getSubnets getTimestamp getTotalStake getTx getTxStatus
			getUTXOs getValidatorFeeConfig getValidatorFeeState getValidatorsAt sampleValidators validatedBy validates]],
		["avm."] = [[getAllBalances getAssetDescription getBalance getBlock getBlockByHeight getHeight getTx getTxFee
			getTxStatus getUTXOs]],
		["avax."] = "getAtomicTx getAtomicTxStatus getUTXOs",
	},
	["infra:read"] = {
		eth_ = "accounts getBadBlocks syncing",
		web3_ = "clientVersion",
		["info."] = [[acps getBlockchainID getNetworkID getNetworkName getNodeID getNodeIP getNodeVersion getTxFee getVMs
			isBootstrapped peers upgrades uptime]],
	},
	["tx:build"] = { eth_ = "createAccessList estimateGas" },
	["tx:sign"] = { eth_ = "sendTransaction sign signTransaction signTypedData_v4", personal_ = "sign" },
	["chain:write"] = {
		eth_ = "sendRawTransaction",
		["platform."] = "issueTx",
		["avm."] = "issueTx",
		["wallet."] = "issueTx",
		["avax."] = "issueTx",
	},
	["infra:operate"] = {
		["admin."] = [[alias aliasChain getChainAliases getLoggerLevel loadVMs lockProfile memoryProfile setLoggerLevel
			startCPUProfiler stopCPUProfiler]],
		admin_ = "nodeInfo peers",
		debug_ = "traceBlockByHash traceBlockByNumber traceCall traceTransaction",
	},
}

local APIS: { [string]: string } = {
	["platform."] = "p_rpc",
	["avm."] = "x_rpc",
	["wallet."] = "wallet_rpc",
	["avax."] = "avax_rpc",
	["info."] = "info_rpc",
	["admin."] = "admin_rpc",
}

local ISSUERS: { [string]: string } = { P = "platform.issueTx", X = "avm.issueTx" }

type Method = { class: string, api: string }

local known: { [string]: Method } = {}
local names: { string } = {}
for class, lists in LISTS do
	for prefix, list in lists do
		for name in string.gmatch(list, "%S+") do
			known[prefix .. name] = { class = class, api = APIS[prefix] or "c_rpc" }
			table.insert(names, prefix .. name)
		end
	end
end
table.sort(names)

local methods = {}

function methods.class(name: any): string?
	return if type(name) == "string" and known[name] then known[name].class else nil
end

function methods.find(name: any): Method
	if methods.class(name) then
		return known[name]
	end
	local shown = text.head(tostring(name), 80)
	local nearest = text.nearest(shown, names)
	error(
		`denied: the method "{shown}" has no capability class{if nearest then `; did you mean {nearest}?` else ""}`,
		0
	)
end

--- Whether it is one of the three classes that do something.
function methods.acts(class: string?): boolean
	return class == "tx:sign" or class == "chain:write" or class == "infra:operate"
end

--- The request that sends a signed transaction to that chain.
function methods.issue(chain: string?, raw: string): (string, any)
	local method = ISSUERS[chain or "C"]
	if method then
		return method, { tx = raw, encoding = "hex" }
	end
	return "eth_sendRawTransaction", { raw }
end

return methods
