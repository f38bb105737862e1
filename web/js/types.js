// The shapes that docs/sdk.md describes. Nothing loads this file: it is for editors and type checkers.

/**
 * @typedef {{ media_type: string, data: string }} Image
 * @typedef {{ id: string, name: string, args: any, caller?: string, parent?: string | null }} Call
 * @typedef {{ id: string, name: string, text: string, error: boolean, data?: any, images?: Image[] }} Result
 * @typedef {{ role: "user", seq?: number, text: string, source?: string, images?: Image[] }} UserMessage
 * @typedef {{ role: "assistant", seq?: number, text: string, reasoning?: string, calls?: Call[] }} Reply
 * @typedef {UserMessage | Reply | (Result & { role: "tool", seq?: number })} Message
 * @typedef {{ type: string, session: string, [field: string]: any }} AgentEvent
 * @typedef {{ id: string, title: string, modified: number }} SessionInfo
 * @typedef {"info" | "warning" | "error"} Level
 */

/**
 * @typedef {object} State
 * @property {string} session
 * @property {string | null} model
 * @property {string | null} mode
 * @property {string | null} effort
 * @property {string} permissions
 * @property {boolean} busy
 * @property {{ context: number, context_window: number, cost?: number }} usage
 * @property {string} status
 * @property {string | null} problem
 */

/**
 * @typedef {object} Approval
 * @property {string | number} id
 * @property {string | null} session
 * @property {string} kind
 * @property {string} title
 * @property {string | null} reason
 * @property {string} detail
 * @property {string | null} prefix
 * @property {("once" | "session" | "always" | "no")[]} answers
 */

/** @typedef {{ id: string | number, session: string | null, text: string, choices: string[] }} Question */

/**
 * @typedef {{ text: string, style: string | null }} Span
 * @typedef {Span[]} Line
 * @typedef {{ label: string, detail: string | null }} Item
 */

/**
 * @typedef {object} Pick
 * @property {number} id
 * @property {string | null} session
 * @property {string} title
 * @property {Item[]} items
 * @property {boolean} many
 * @property {number} selected
 * @property {number[]} marked
 * @property {boolean} preview
 */

/**
 * @typedef {object} Plugin
 * @property {string} id
 * @property {string} [description]
 * @property {"active" | "pending" | "failed" | "disabled"} state
 * @property {string[]} [waiting]
 * @property {string} [error]
 * @property {string} [reload_error]
 * @property {string} layer
 * @property {string} path
 * @property {boolean} required
 * @property {string[]} inject
 * @property {Record<string, boolean | string | string[]>} permissions
 * @property {string[]} effects
 */

export {};
