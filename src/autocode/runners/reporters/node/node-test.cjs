// node:test. Each test file's own process reports, since a reporter flag of ours would clash with the project's.
'use strict';

const { AsyncResource } = require('async_hooks');
const channel = require('./channel.cjs');
const loads = require('./loads.cjs');
const places = require('./places.cjs');

const RUNNER = 'node:test';
const CHECKS_SOMETHING = /\b(assert|expect|should|throw|exitCode)\b|process\.exit\(/;
const INHERITED = ['cancelledByParent', 'subtestsFailed'];

const isSuite = (test) => test.constructor.name === 'Suite';
const isFile = (test) => test.constructor.name === 'FileTest';
const hasFlag = (pattern) => process.execArgv.some((flag) => pattern.test(flag));

const muted = new WeakSet();
let mutedAFailure = false;

/** Node turns its exit status red for failed tests by listening to these events. Its reporters read a stream. */
function muteFailures({ reporter }) {
  if (!channel.KEEP_GOING || muted.has(reporter)) return;
  muted.add(reporter);
  const { emit } = reporter;
  reporter.emit = function (name, data) {
    if (name === 'test:fail' && !data.todo) mutedAFailure = true;
    return ['test:fail', 'test:summary'].includes(name) || emit.apply(this, arguments);
  };
}

/** The tests of one process. */
class Session {
  constructor() {
    this.end = channel.begin(RUNNER);
    this.results = require('./results.cjs');
    this.canary = require('./canary.cjs');
    this.registry = new this.results.TestRegistry();
    this.file = process.argv[1] ? places.real(require('path').resolve(process.argv[1])) : '';
    this.pending = new Set();
    this.registered = this.failed = this.drained = this.unloaded = false;
    if (places.isFile(this.file)) places.markAsTest(this.file);
    channel.onProcess('beforeExit', () => (this.drained = true));
    channel.onProcess('uncaughtExceptionMonitor', (error) => this.onUncaught(error));
    channel.onProcess('unhandledRejection', (error) => (this.lastError = error));
    channel.onProcess('exit', (code) => this.onExit(code));
  }

  add(test) {
    const titles = [];
    let top = test;
    for (let step = test; step.parent; step = step.parent) {
      titles.unshift(step.name);
      top = step;
    }
    // With no isolation, one process holds every file.
    const file = hasFlag(/^--test$/) && top.entryFile ? places.absolute(top.entryFile) : this.file;
    this.registry.test(test, file, titles);
    this.pending.add(test);
    this.registered = true;
    this.root = top.parent;
    muteFailures(this.root);
    if (!isSuite(test) && (test === top || isSuite(test.parent)) && this.maySkip(titles)) {
      Object.assign(test, { skipped: true, fn() {} });
    }
  }

  /** Later tests are not known yet, so only titles that are written out in the file are sure to come again. */
  maySkip(titles) {
    const { ONLY_TESTS, isWanted } = this.results;
    this.canSelect ??= ONLY_TESTS.some((path) => path.every((title) => places.read(this.file).includes(title)));
    return this.canSelect && !isWanted(titles);
  }

  start(test) {
    if (this.pending.has(test) && !isSuite(test) && !test.skipped && !test.filtered) this.registry.test(test).start();
  }

  finish(test) {
    if (!this.pending.delete(test)) return;
    const entry = this.registry.test(test);
    const deselected = test.filtered ? test.filteredByName : test.message === 'test name does not match pattern';
    if (deselected || (isSuite(test) && (test.passed || test.error?.failureType === 'subtestsFailed'))) return;
    if (test.skipped || test.isTodo || test.filtered) entry.finish('skipped');
    else if (test.passed) test.expectFailure ? entry.finish('xfailed') : entry.pass();
    else if (test.error?.failureType === 'cancelledByParent' && !entry.started && !hasOwnError(test.parent)) {
      entry.finish('skipped');
    } else entry.fail(errorOf(test));
    this.failed = this.failed || entry.outcome === 'failed';
    this.canary.checkAssert();
  }

  /** Node tells of an error that it can lay on no running test in a note on the root. */
  onNote(message) {
    if (/^Error: .* asynchronous activity/s.test(message)) this.results.crashed(this.lastError ?? message);
  }

  onUncaught(error) {
    this.lastError = error;
    const running = [...this.pending].some((test) => this.registry.test(test).started);
    if (running || (!this.registered && process.listenerCount('uncaughtException'))) return;
    this.failed = true;
    this.unloaded = !this.registered;
    if (this.isScript()) this.asOneTest().fail(error);
    else this.results.broken(this.file, error);
    // Tests that were declared before the error may never run. The broken file stands for them.
    this.end();
  }

  /** A file of bare assertions, which `node --test` counts as one test. */
  isScript() {
    const text = places.read(this.file);
    return !this.registered && !text.includes('node:test') && CHECKS_SOMETHING.test(text);
  }

  asOneTest() {
    return new this.results.Test(places.relative(this.file), this.file);
  }

  onExit(given) {
    const hookFailed = this.root?.error?.failureType === 'hookFailed';
    if (hookFailed) this.results.crashed(errorOf(this.root));
    const code = given || Number(mutedAFailure && (hookFailed || !this.failed));
    if (channel.KEEP_GOING) process.exitCode = this.unloaded || this.isScript() ? 0 : code;
    const caller = require('./failures.cjs').describe(new Error('exit')).failure;
    const cutShort = !this.drained && (caller.in_product || !(this.registered || this.isScript()));
    if (this.drained) this.abandonPending();
    if (code && !this.failed) this.failWhole(`the file ended with exit code ${code}`);
    else if (!code && !cutShort && this.isScript() && loads.productFiles().length) this.passScript();
    this.canary.checkChai();
    if (this.registered) this.canary.checkEntryPoints(require('node:test'));
    if (!cutShort && ![...this.pending].some((test) => !isSuite(test) && test.startTime !== undefined)) this.end();
  }

  /** Node drops the tests of a suite that it has cancelled or filtered out, with no result. */
  abandonPending() {
    for (const test of this.pending) if (!this.registry.test(test).started) this.pending.delete(test);
  }

  failWhole(message) {
    this.asOneTest().finish('failed', { failure: { cause: this.isScript() ? 'behaviour' : 'load', message } });
  }

  passScript() {
    this.canary.checkAssert();
    if (!hasFlag(/^--test-name-pattern/)) this.asOneTest().finish('passed');
  }
}

const hasOwnError = (test) => Boolean(test) && (isOwn(test.error) || hasOwnError(test.parent));
const isOwn = (error) => Boolean(error) && !INHERITED.includes(error.failureType);

/** What was thrown, by the test or else by the parent or subtest that took it down. */
function errorOf(test) {
  const { error } = test;
  const type = error?.failureType;
  const child = type === 'subtestsFailed' && test.subtests.find((subtest) => subtest.error && !subtest.isTodo);
  if (child) return errorOf(child);
  if (type === 'cancelledByParent' && hasOwnError(test.parent)) return errorOf(test.parent);
  return error?.code === 'ERR_TEST_FAILURE' && error.cause !== undefined ? error.cause : error;
}

let session;
let patched = false;

function patch(prototype) {
  const { diagnostic, postRun } = prototype;
  const note = channel.quietly((message) => session?.onNote(message));
  const { runInAsyncScope } = AsyncResource.prototype;
  const finish = channel.quietly((test) => session?.finish(test));
  // `postRun` settles a result and then starts the next test, which may never return.
  const closing = new Set();
  const start = channel.quietly((test) => {
    closing.forEach(finish);
    session?.start(test);
  });
  prototype.runInAsyncScope = function () {
    start(this);
    return runInAsyncScope.apply(this, arguments);
  };
  prototype.diagnostic = function (message) {
    if (!this.parent) note(message);
    return diagnostic.apply(this, arguments);
  };
  prototype.postRun = function () {
    // A file whose tests merely failed has exited 0.
    if (isFile(this) && this.error && muted.has(this.reporter)) process.exitCode = 1;
    closing.add(this);
    const result = postRun.apply(this, arguments);
    closing.delete(this);
    finish(this);
    return result;
  };
}

const onConstructed = channel.quietly((test) => {
  const kind = test.constructor.name;
  if (!patched && kind === 'Test') {
    patched = true;
    patch(Object.getPrototypeOf(test));
  }
  if (isFile(test) && hasFlag(/^--test$/)) muteFailures(test);
  if (!test.parent || !['Test', 'Suite'].includes(kind)) return;
  if (!session && channel.mayReport()) session = new Session();
  session?.add(test);
});

function observe() {
  // The class of tests is private, but it extends AsyncResource and its constructor assigns `waitingOn`.
  Object.defineProperty(AsyncResource.prototype, 'waitingOn', {
    configurable: true,
    set(value) {
      Object.defineProperty(this, 'waitingOn', { value, writable: true, enumerable: true, configurable: true });
      onConstructed(this);
    },
  });
  if (process.env.NODE_TEST_CONTEXT) {
    if (places.unwanted().has(places.real(process.argv[1] || ''))) process.exit(0);
    session = new Session();
  } else if (hasFlag(/^--test$/)) {
    const end = channel.begin(RUNNER, false);
    channel.onProcess('exit', () => end());
  }
}

module.exports = { observe };
