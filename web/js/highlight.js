// Colours for code: comments, strings, numbers and the keywords that most languages share.

import { h } from "./dom.js";

const MAX_LENGTH = 100_000;
const KEYWORDS = new Set(
  `and as async await break case catch class const continue def default do done elif else elseif end enum esac
  except export false False fi finally fn for from func function if impl import in interface let local loop match
  mod mut new nil None not null or package pub raise return self static struct switch then this throw trait true
  True try type until use var void while with yield`.split(/\s+/),
);
const REST = [
  /("(?:[^"\\\n]|\\.)*"|(?<![\w&<])'(?:[^'\\\n]|\\.)*'|`[^`\n]*`)/,
  /(\b\d[\w.]*)/,
  /([A-Za-z_]\w*)/,
].map((part) => part.source);

/** @type {[RegExp, string][]} */
const COMMENTS = [
  [/(--.*)/, "lua luau sql"],
  [/((?<!\S)#.*)/, "py python sh bash shell zsh rb ruby toml yaml yml"],
  [
    /(\/\/.*|\/\*[^]*?(?:\*\/|$))/,
    "rs rust js mjs jsx javascript ts tsx typescript json go c h cpp java kt swift cs php sol solidity",
  ],
];
const GRAMMARS = new Map(
  COMMENTS.flatMap(([comment, languages]) => {
    const grammar = new RegExp([comment.source, ...REST].join("|"), "g");
    return languages.split(" ").map((language) => [language, grammar]);
  }),
);

/** @param {RegExpMatchArray} match */
function roleOf([text, comment, string, number]) {
  if (comment) return "comment";
  if (string) return "string";
  if (number) return "number";
  return KEYWORDS.has(text) ? "keyword" : "";
}

/** @param {string} code @param {string} language A name, or a file's extension. */
export function highlight(code, language) {
  const [grammar, parts] = [GRAMMARS.get(language), new DocumentFragment()];
  let at = 0;
  for (const match of grammar && code.length <= MAX_LENGTH ? code.matchAll(grammar) : []) {
    const [text, role] = [match[0], roleOf(match)];
    if (!role) continue;
    parts.append(code.slice(at, match.index), h(`span.${role}`, {}, text));
    at = match.index + text.length;
  }
  parts.append(code.slice(at));
  return parts;
}
