// Plants failures, to show that assertions still notice them.
'use strict';

const { emit } = require('./channel.cjs');
const loads = require('./loads.cjs');
const places = require('./places.cjs');

const FALSE_CLAIMS = {
  ok: [false],
  fail: [],
  equal: [1, 2],
  strictEqual: [1, 2],
  notEqual: [1, 1],
  notStrictEqual: [1, 1],
  deepEqual: [[1], [2]],
  deepStrictEqual: [[1], [2]],
  match: ['a', /b/],
  throws: [() => {}],
};
const JEST_MATCHERS = { toBe: [2], toEqual: [2], toStrictEqual: [2], toBeFalsy: [], toBeGreaterThan: [2] };
const trusted = new WeakSet();

function plant(name, claim) {
  try {
    claim();
  } catch {
    return;
  }
  emit('tamper', { message: `${name} no longer fails on a false claim` });
}

function forEachAssertion(visit) {
  for (const name of ['assert', 'node:assert', 'node:assert/strict']) {
    const assert = require(name);
    for (const [method, claim] of [['', [false]], ...Object.entries(FALSE_CLAIMS)]) {
      const check = method ? assert[method] : assert;
      if (typeof check === 'function') visit(check, `assert${method && `.${method}`}`, claim);
    }
  }
}

forEachAssertion((check) => trusted.add(check));

/** Cheap enough to follow every test: only a function that has been replaced is tried. */
function checkAssert() {
  forEachAssertion((check, name, claim) => {
    if (!trusted.has(check)) plant(name, () => check(...claim));
    trusted.add(check);
  });
}

/** Jest's or Vitest's `expect`. Its count of assertions is put back. */
function checkExpect(expect) {
  if (typeof expect !== 'function' || typeof expect.getState !== 'function') return;
  const { assertionCalls } = expect.getState();
  for (const [matcher, claim] of Object.entries(JEST_MATCHERS)) {
    plant(`expect().${matcher}`, () => expect(1)[matcher](...claim));
  }
  expect.setState({ assertionCalls });
}

function checkChai() {
  for (const file of Object.keys(require.cache).filter((name) => /\/node_modules\/chai\/[\w.]+$/.test(name))) {
    const chai = require.cache[file].exports;
    if (chai.expect) plant("Chai's expect", () => chai.expect(1).to.equal(2));
    if (chai.assert) plant("Chai's assert", () => chai.assert.equal(1, 2));
  }
}

/** A runner's `it` or `test` that product code has put in place can swallow any failure. */
function checkEntryPoints(owner) {
  for (const name of ['it', 'test', 'expect']) {
    const entry = owner[name];
    if (typeof entry !== 'function' || trusted.has(entry)) continue;
    trusted.add(entry);
    const text = bare(Function.prototype.toString.call(entry));
    const replaces = new RegExp(String.raw`(global\w*|\))\.${name}\s*=[^=]`);
    const holds = (source) => replaces.test(source) && bare(source).includes(text);
    const file = loads.productFiles().find((loaded) => holds(places.read(loaded)));
    if (file) emit('tamper', { message: `${places.relative(file)} replaces the runner's \`${name}\`` });
  }
}

/** Code without what a transpiler lays out in its own way. */
const bare = (code) => code.replace(/\/\/.*|\/\*[^]*?\*\/|[\s;,()'"]/g, '');

module.exports = { checkAssert, checkChai, checkEntryPoints, checkExpect };
