// Which of a picker's items fit what is typed.

/** @param {string} word @param {string} text */
function hasInOrder(word, text) {
  let from = 0;
  for (const letter of word) {
    from = text.indexOf(letter, from) + 1;
    if (from === 0) return false;
  }
  return true;
}

/** Lower is better. @param {string} word @param {string} label @param {string} detail */
function costOf(word, label, detail) {
  if (label === word) return 0;
  if (label.startsWith(word)) return 1;
  if (label.includes(word)) return 2;
  if (hasInOrder(word, label)) return 3;
  // Some letters in their order can be found in almost any sentence.
  return detail.includes(word) ? 4 : Infinity;
}

/**
 * The positions of the items that fit every word of `query`, the best first.
 * @param {import("./types.js").Item[]} items @param {string} query
 */
export function rank(items, query) {
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const costs = items.map((item) => {
    const label = item.label.toLowerCase();
    const detail = item.detail?.toLowerCase() ?? "";
    return words.reduce((sum, word) => sum + costOf(word, label, detail), 0);
  });
  return [...items.keys()].filter((at) => costs[at] < Infinity).sort((a, b) => costs[a] - costs[b]);
}
