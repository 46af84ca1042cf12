// Says why an error was raised: by the product's behaviour, by a name that the test cannot find, or by the machine.
'use strict';

const path = require('path');
const util = require('util');
const places = require('./places.cjs');

const COLOUR = /\x1b\[[0-9;]*m/g;
const FRAME = /^\s+at (?:async )?(?:[^(\n]* \()?(.+?):(\d+):(\d+)\)?(?: \{)?$/gm;
const HEADER = /^((?:file:\/\/)?\/.+):(\d+)\n/; // Node puts the place of a syntax or link error above the trace
const UNRESOLVED =
  /(?:Cannot find (?:module|package)|Failed to (?:resolve import|load url)|Could not locate module) ['"]?([^'"\s][^'"\n]*?)(?:['"]| \(| mapped)/;
const IMPORTER = /(?:imported from|Require stack:\n-|['"] from|\) in) ['"]?([^'"\n]+?)(?:['"]|\. Does|$)/m;
const NO_EXPORT = /does not provide an export named|Named export .* not found|is not defined by "exports"/;
const NOT_CALLABLE = /^(?:\w*Error: )?(.+) is not a (?:function|constructor)/m;
const TIMEOUT = /Exceeded timeout of|Timeout of \d+ms exceeded|^(\w*Error: )?(test|hook) timed out (in|after) \d+/im;
const TYPESCRIPT = /\bTS(2304|2305|2307|2339|2353|2551|2552|2554|2614|2724)\b/;
const BUILT_IN = [Array, String, Number, Date, Promise, Map, Set, RegExp, Buffer];

/** An event's `failure` for anything thrown, with its `node_clue`. `loading`: no test had begun. */
function describe(thrown, loading = false) {
  const error = plain(thrown);
  const failure = ofMachine(error) || ofImport(error) || ofCode(error, loading);
  const frame = error.frames.find(({ file }) => places.isFile(file));
  const place = frame && { file: places.relative(frame.file), line: frame.line };
  const mayMissAName = ['behaviour', 'load'].includes(failure.cause) && error.frames[0]?.side === 'test';
  return {
    failure: { message: places.portable(error.message + differenceOf(error)).trim(), kind: error.name, ...place, ...failure },
    node_clue: mayMissAName ? clueOf(error) : undefined,
  };
}

function plain(thrown) {
  const given = Object(thrown) === thrown ? thrown : { message: String(thrown) };
  const text = (value) => (typeof value === 'string' ? value.replace(COLOUR, '') : '');
  const message = text(given.message) || text(given.name) || 'an error with no message';
  const stack = text(given.stack);
  // A message may quote the trace of another error, as that of `assert.throws` does.
  const trace = stack.includes(message) && message !== stack ? stack.replace(message, '') : stack;
  const cause = given.cause && text(given.cause.message);
  const name = text(given.name) || (/^\s*(\w*Error)\b/m.exec(message) || [])[1] || '';
  return { given, name, message, stack, cause, frames: framesOf(given, trace) };
}

/** The lines that differ, for Vitest and Chai, whose messages leave them to the runner's own report. */
function differenceOf({ given, message }) {
  if (!/^Snapshot .* mismatched|…|\.\.\.|\b(Object|Array) ?\(/.test(message) || message.includes('\n')) return '';
  if ([given.actual, given.expected].some((value) => value === undefined || value === 'undefined')) return '';
  const options = { compact: false, sorted: true, depth: 8, customInspect: false };
  const linesOf = (value) => (typeof value === 'string' ? value : util.inspect(value, options)).split('\n');
  const only = (sign, lines, others) => {
    const counts = new Map();
    for (const line of others) counts.set(line, (counts.get(line) || 0) + 1);
    const absent = lines.filter((line) => counts.set(line, (counts.get(line) || 0) - 1).get(line) < 0);
    const differing = absent.length || lines.length !== others.length ? absent : lines.filter((line, at) => line !== others[at]);
    return differing.slice(0, 4).map((line) => `\n${sign} ${line.trim().slice(0, 200)}`).join('');
  };
  const [expected, actual] = [linesOf(given.expected), linesOf(given.actual)];
  const lines = only('-', expected, actual) + only('+', actual, expected);
  return lines && `\n- expected + received${lines}`;
}

function framesOf(given, trace) {
  const header = HEADER.exec(trace);
  const mapped = Array.isArray(given.stacks) && given.stacks.map(({ file, line, column }) => [file, line, column]);
  const frames = mapped && mapped.length ? mapped : [...trace.matchAll(FRAME)].map((match) => match.slice(1));
  if (header && given.name === 'SyntaxError') frames.unshift([header[1], header[2], 1]);
  return frames
    .filter(([location]) => !/^(node:|internal\/|eval |evalmachine)/.test(location))
    .map(([location, line, column]) => ({ file: places.absolute(location), line: +line, column: +column }))
    .map((frame) => ({ ...frame, side: places.sideOf(frame.file) }))
    .filter((frame) => frame.side !== 'library');
}

function ofMachine({ message, cause }) {
  const text = `${message}\n${cause}`;
  if (/\bEADDRINUSE\b/.test(text)) return { cause: 'port' };
  const program = /\bspawn(?:Sync)? (\S+) (?:ENOENT|EACCES)|^\S*sh: (?:\d+: )?(\S+): (?:command )?not found/m.exec(text);
  if (program) return { cause: 'program', subject: places.portable(program[1] || program[2]) };
  return TIMEOUT.test(message) ? { cause: 'hang' } : undefined;
}

function ofImport(error) {
  const unresolved = UNRESOLVED.exec(error.message);
  if (isAssertion(error) || !(unresolved || NO_EXPORT.test(error.message))) return undefined;
  const named = IMPORTER.exec(error.message);
  const importer = named ? places.absolute(named[1]) : error.frames[0]?.file ?? '';
  const subject = unresolved && packageName(unresolved[1]);
  if (subject && !isPresent(subject, importer)) return { cause: 'dependency', subject };
  const inProduct = Boolean(importer) && places.sideOf(importer) === 'product' && !TYPESCRIPT.test(error.message);
  return inProduct ? { cause: 'behaviour', in_product: true } : { cause: 'missing-name' };
}

/** The package that a specifier names; none for a path or an alias such as `@/x`, `#x` or `~/x`. */
function packageName(specifier) {
  const name = /^(@[\w.-]+\/)?\w[\w.-]*(?=\/|$)/.exec(specifier);
  return name ? name[0] : '';
}

/** Whether the package is there, so that only a file in it is missing. It may be the project, or a folder of it. */
function isPresent(name, importer) {
  for (let folder = importer ? path.dirname(importer) : process.cwd(); folder.startsWith(places.ROOT); ) {
    const manifest = places.read(path.join(folder, 'package.json'));
    if (places.isFile(path.join(folder, 'node_modules', name, 'package.json'))) return true;
    if (manifest.replace(/\s/g, '').includes(`"name":"${name}"`) || /^(src|lib)$/.test(name)) return true;
    if (folder === path.dirname(folder)) break;
    folder = path.dirname(folder);
  }
  return false;
}

function isAssertion({ given, name, message }) {
  return /Assertion/.test(name) || Boolean(given.matcherResult) || /^(Error: )?expect[(.]|^Snapshot /.test(message);
}

function ofCode(error, loading) {
  const [top] = error.frames;
  const asserted = isAssertion(error);
  if (/\berror\s+TS\d+/.test(error.message)) return { cause: TYPESCRIPT.test(error.message) ? 'missing-name' : 'load' };
  if (top && top.side === 'test' && isMissingName(error)) return { cause: 'missing-name' };
  const inProduct = error.frames.some((frame) => frame.side === 'product');
  if (!inProduct && !asserted && (loading || error.name === 'SyntaxError' && !/JSON/.test(error.message))) {
    return { cause: 'load' };
  }
  const byHand = Boolean(top) && top.side === 'test' && error.name === 'Error' && !error.given.code;
  return { cause: 'behaviour', in_product: inProduct && top.side === 'product', asserted: asserted || byHand };
}

/** The text of the value that lacked a method of a built-in type, as `items` in `items.map is not a function`. */
function receiverOf({ message }) {
  const [, receiver, method] = /^(.+)\.([\w$]+)$/.exec(NOT_CALLABLE.exec(message)?.[1] ?? '') ?? [];
  return receiver && BUILT_IN.some((type) => method in type.prototype) ? receiver : undefined;
}

function isMissingName(error) {
  if (error.name === 'ReferenceError' || /^Class extends value undefined/.test(error.message)) return true;
  return error.name === 'TypeError' && NOT_CALLABLE.test(error.message) && !receiverOf(error);
}

function clueOf(error) {
  const { given, message, frames: [{ file, line, column }] } = error;
  const where = { line, column, program: places.isFile(file) ? undefined : process._eval };
  const receiver = error.name === 'TypeError' ? receiverOf(error) : undefined;
  if (receiver) return receiver.endsWith('(...)') ? undefined : { ...where, receiver };
  const member = /^Cannot (?:read|set) properties of undefined \(\w+ '(.+)'\)/.exec(message)?.[1];
  if (member || !isAssertion(error)) return member && { ...where, member };
  const compared = given.matcherResult && 'actual' in given.matcherResult ? given.matcherResult : given;
  const isUndefined = (key) => key in compared && [undefined, 'undefined', '"undefined"'].includes(compared[key]);
  const actual = isUndefined('actual') || /^expected '?undefined\b|^Received[\w ]*:\s+"?undefined"?$/m.test(message);
  return { ...where, undefined: [actual, isUndefined('expected') || /^Expected:\s+undefined$/m.test(message)] };
}

module.exports = { describe };
