// Just enough reading of JavaScript and TypeScript to find a test's body, its calls and its file's imports.
'use strict';

const places = require('./places.cjs');

const COMMENT = String.raw`\/\/.*|\/\*[^]*?\*\/`;
const STRING = String.raw`'(?:\\[^]|[^'\\\n])*'|"(?:\\[^]|[^"\\\n])*"|\x60(?:\\[^]|[^\x60\\])*\x60`;
const PATTERN = String.raw`(?<=[(,=:[!&|?]\s{0,9})\/(?:\\.|\[(?:\\.|[^\]\\\n])*\]|[^/\\\n[])+\/[a-z]*`;
const OPAQUE = new RegExp(`(${COMMENT})|${STRING}|${PATTERN}`, 'g');
const TEST_CALL = /(?<![\w$])(?:test|it|specify)(?:\.\w+)*\(\s*(?=")/g;
const IMPORTS = [
  /\bimport\s+([^;'"()]+?)\s*from\s*['"]([^'"]+)['"]/g,
  /\b(?:const|let|var|,)\s*([\w$]+|\{[^{}]*\})\s*=\s*(?:await\s+)?(?:require|import)\(\s*['"]([^'"]+)['"]/g,
];

/** `text` at the same length, with comments blanked and the inside of strings and patterns too. */
function masked(text) {
  return text.replace(OPAQUE, (found, comment) => {
    if (comment) return found.replace(/[^\n]/g, ' ');
    const inside = found.slice(1, -1).replace(/\$\{[^{}]*\}|[^\n]/g, (part) => {
      return found[0] === '`' || part.length === 1 ? part.replace(/^\$\{|\}$|^[^]$/g, blank) : blank(part);
    });
    return `"${inside}"`;
  });
}

const blank = (text) => ' '.repeat(text.length);

/** The index just past the expression or statement that starts at `start`, given what ends it at depth zero. */
function endOf(code, start, enders) {
  for (let at = start, depth = 0; at < code.length; at++) {
    if (depth === 0 && enders.includes(code[at])) return at;
    if ('([{'.includes(code[at])) depth++;
    else if (')]}'.includes(code[at]) && --depth < 0) return at;
  }
  return code.length;
}

/** The arguments of the call whose bracket opens at `open`, as [start, end] pairs. */
function argumentsAt(code, open) {
  const spans = [];
  for (let at = open; at === open || code[at] === ','; at = spans[spans.length - 1][1]) {
    spans.push([at + 1, endOf(code, at + 1, ',')]);
  }
  return spans;
}

const names = (code) => code.match(/(?<![\w$])(?<![^.]\.\s*)[A-Za-z_$][\w$]*/g) || [];
const calls = (code) => [...code.matchAll(/([\w$]+)\s*(?:\?\.)?\(/g)].map((found) => found[1]);

class Source {
  constructor(text) {
    this.text = text;
    this.code = masked(text);
  }

  /** The text of the function of the one test with this title. */
  body(title) {
    this.bodies = this.bodies || this.findBodies();
    return this.bodies.get(title);
  }

  findBodies() {
    const bodies = new Map();
    for (const call of this.code.matchAll(TEST_CALL)) {
      const parts = argumentsAt(this.code, call.index + call[0].indexOf('(')).map((span) => this.text.slice(...span));
      const title = parts[0].trim().slice(1, -1);
      const body = parts.slice(1).find((part) => /^\s*(async\b|function\b|\(|[\w$]+\s*=>)/.test(part));
      bodies.set(title, bodies.has(title) ? undefined : body);
    }
    return bodies;
  }

  /** Each name that an import binds, with the module's specifier. */
  get imports() {
    const found = IMPORTS.flatMap((pattern) => [...this.text.matchAll(pattern)]);
    return new Map(found.flatMap(([, clause, specifier]) => names(clause).map((name) => [name, specifier])));
  }

  /** The statements that give `name` a value. */
  definitions(name) {
    const start = new RegExp(String.raw`\bfunction\s+${quoted(name)}\b|(?<![\w$.])${quoted(name)}\s*=(?![=>])`, 'g');
    return [...this.code.matchAll(start)].map(({ index }) => this.text.slice(index, endOf(this.code, index, ';\n')));
  }

  /** The statement around a position in a stack trace, masked. */
  statement(line, column) {
    const lines = this.code.split('\n');
    const start = lines.slice(0, line - 1).join('\n').length + (line > 1 ? 1 : 0);
    const before = (lines[line - 1] || '').slice(0, column - 1);
    const from = start + before.lastIndexOf(';') + 1;
    return this.code.slice(from, endOf(this.code, from, ';\n'));
  }
}

const quoted = (name) => name.replace(/\$/g, '\\$&');
const sources = new Map();

function sourceOf(file) {
  if (!sources.has(file)) sources.set(file, new Source(file.endsWith(']') ? inlineProgram() : places.read(file)));
  return sources.get(file);
}

const inlineProgram = () => process._eval || '';

module.exports = { argumentsAt, calls, masked, names, quoted, sourceOf };
