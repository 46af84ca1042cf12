// Reads from a test's text whether its result says anything about the product. In doubt, it does.
'use strict';

const path = require('path');
const places = require('./places.cjs');
const syntax = require('./syntax.cjs');

const words = (text) => new Set(text.split(/\s+/));
const INERT = words(`async await function return const let var void typeof true false null undefined NaN Infinity
  assert expect console done`);
const KEYWORDS = words('async function if for while switch catch return typeof await of in');
const TEXT_CALLS = words(`readFile readFileSync toString String join resolve dirname cwd URL fileURLToPath require
  includes indexOf startsWith endsWith match matchAll test exec search RegExp replace replaceAll split slice trim
  substring toLowerCase some every filter find map forEach then done`);
const ASSERTION = /^(assert|expect|ok|fail|(not)?(deep)?(strict)?equal|doesNotMatch|include|contain|to[A-Z]\w*)$/i;
const STRINGS = /(['"`])([\w./@ -]+)\1/g;

/** Why a passing test proves nothing, or ''. */
function vacuous(body) {
  const code = syntax
    .masked(body)
    .replace(/^\s*(async\b\s*)?(function\b[^(]*)?(\([^()]*\)|[\w$]+(?=\s*=>))/, '')
    .replace(/\bt\.(?=assert\b)/g, '')
    .replace(/\(\s*([\w$.]+)\s*(?:,|===?|\)\s*\.to(?:Be|Equal|StrictEqual)\()\s*\1\s*\)/g, sameOnBothSides);
  const inert = syntax.names(code).every((name) => INERT.has(name));
  const acts = /[(`]|\b(new|throw|await|yield|should|return)\b/.test(code) || /[\w$]\s*"|<[A-Z]/.test(code);
  const isExpression = /^\s*=>\s*[^\s{]/.test(code); // its value may be a promise that the runner waits for
  return inert || !(acts || isExpression) ? 'it has neither a call nor an assertion that could fail' : '';
}

function sameOnBothSides(found, value, at, code) {
  return /\b(assert(\.\w+)?|expect)$/.test(code.slice(0, at)) ? '(0)' : found;
}

/** Whether a test, with the helpers and values that it uses, does nothing but look at the text of product source. */
function readsSourceOnly(body, file) {
  const source = syntax.sourceOf(file);
  const { text, helpers } = withDefinitions(body, source);
  const harmless = (name) => KEYWORDS.has(name) || TEXT_CALLS.has(name) || ASSERTION.test(name) || helpers.has(name);
  const code = syntax.masked(text);
  if (!syntax.calls(code).every(harmless)) return false;
  const imported = source.imports;
  const used = syntax.names(code).filter((name) => imported.has(name));
  const modules = used.map((name) => places.productSource(path.dirname(file), imported.get(name))).filter(Boolean);
  if (modules.length) return printsFunction(code, used, modules);
  return /\breadFile/.test(code) && !/\brequire\(\s*['"]\./.test(text) && namesSource(text, file);
}

function withDefinitions(body, source) {
  const imported = source.imports;
  const parts = [body];
  const helpers = new Set();
  for (const part of parts) {
    for (const name of syntax.names(syntax.masked(part))) {
      const definitions = helpers.has(name) || imported.has(name) ? [] : source.definitions(name);
      if (definitions.length) helpers.add(name);
      parts.push(...definitions);
    }
  }
  return { text: parts.join('\n'), helpers };
}

/** `shop.total.toString()`, with no other use of the product. */
function printsFunction(code, used, modules) {
  const printed = /(?:[\w$]+\.)*([\w$]+)\.toString\(\)|\bString\((?:[\w$]+\.)*([\w$]+)\)/g;
  const text = modules.map(places.read).join('\n');
  const isFunction = (name) => {
    const shape = String.raw`function\*?\s+N\b|\bN\s*[=:]\s*(async\s*)?(function\b|(\([^()]*\)|[\w$]+)\s*=>)`;
    return new RegExp(shape.split('N').join(syntax.quoted(name))).test(text);
  };
  const rest = code.replace(printed, (found, first, second) => (isFunction(first || second) ? '' : found));
  return rest !== code && !syntax.names(rest).some((name) => used.includes(name) && !/^(assert|expect)$/.test(name));
}

function namesSource(text, file) {
  const strings = [...text.matchAll(STRINGS)].map((found) => found[2]);
  const paths = strings.flatMap((_, at) => [1, 2, 3, 4].map((length) => `./${strings.slice(at, at + length).join('/')}`));
  const folders = [path.dirname(file), places.ROOT, process.cwd()];
  const files = paths.flatMap((name) => folders.map((folder) => places.productSource(folder, name)));
  return files.some((found) => found && !/(^|\/)(dist|build|out)\//.test(places.relative(found)));
}

module.exports = { vacuous, readsSourceOnly };
