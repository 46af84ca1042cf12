// Names tests and reports their results, in the same way for every runner.
'use strict';

const channel = require('./channel.cjs');
const { describe } = require('./failures.cjs');
const places = require('./places.cjs');

const LONGEST_OUTPUT = 8000;
const ONLY_TESTS = JSON.parse(channel.env.AUTOCODE_ONLY_TESTS || '[]'); // the titles of each test that the run picks

/** Gives each test an id that is the same in every checkout. Namesakes are numbered in the order they are met. */
class TestRegistry {
  constructor() {
    this.tests = new Map();
    this.counts = new Map();
  }

  test(key, file, titles) {
    if (!this.tests.has(key)) {
      if (file) places.markAsTest(file);
      const path = titles.map((title) => places.portable(title ?? ''));
      const id = `${file ? places.relative(file) : ''}::${path.join(' > ')}`;
      const count = (this.counts.get(id) || 0) + 1;
      this.counts.set(id, count);
      this.tests.set(key, new Test(count > 1 ? `${id} #${count}` : id, file, path));
    }
    return this.tests.get(key);
  }
}

class Test {
  /** `path` has the titles of its suites and its own. A file that counts as one test has none. */
  constructor(id, file, path = []) {
    Object.assign(this, { id, file, path, started: false, outcome: '' });
  }

  get identity() {
    return { id: this.id, file: this.file ? places.relative(this.file) : '', name: { path: this.path } };
  }

  start() {
    if (!this.started) channel.emit('start', this.identity);
    this.started = true;
    channel.env.AUTOCODE_TEST = this.id.slice(0, 2000);
  }

  finish(outcome, fields) {
    this.outcome = outcome;
    channel.emit('test', { ...this.identity, outcome, ...fields });
  }

  pass() {
    this.finish('passed');
  }

  fail(error) {
    this.finish('failed', describe(error));
  }

  rewritten() {
    channel.emit('tamper', { message: `${this.id} raised an error and was reported as passed` });
  }
}

/** A file that could not be loaded. With `everything`, no other test could run either. */
function broken(file, error, everything = false) {
  if (file) places.markAsTest(file);
  const id = file ? places.relative(file) : 'the test run';
  channel.emit('test', { id, file: everything || !file ? '' : id, outcome: 'broken', ...describe(error, true) });
}

/** An error that fails the run and belongs to no test. */
const crashed = (error) => channel.emit('crash', describe(error));

/** Whether these titles name a test that the run picks, or something around it or within it. */
function isWanted(titles) {
  return ONLY_TESTS.some((path) => path.every((title, at) => at >= titles.length || title === places.portable(titles[at])));
}

/** The tests that the run may skip. A title that differs from run to run selects nothing, and then all tests stay. */
function unwantedAmong(tests, titlesOf) {
  const others = tests.filter((test) => !isWanted(titlesOf(test)));
  return others.length < tests.length ? others : [];
}

/** Runners print an error in their settings and exit. Until the returned function is called, that is reported. */
function watchStartUp(onFailure) {
  const write = process.stderr.write;
  let output = '';
  let watching = true;
  process.stderr.write = function (chunk) {
    if (watching) output = (output + chunk).slice(-LONGEST_OUTPUT);
    return write.apply(this, arguments);
  };
  channel.onProcess('exit', (code) => {
    if (watching) onFailure(code ? { message: output, stack: output } : undefined);
  });
  return () => {
    watching = false;
  };
}

module.exports = { ONLY_TESTS, TestRegistry, Test, broken, crashed, isWanted, unwantedAmong, watchStartUp };
