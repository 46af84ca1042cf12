// Mocha. We listen to its Runner, so the project's own reporter stays as it is.
'use strict';

const path = require('path');
const channel = require('./channel.cjs');
const canary = require('./canary.cjs');
const places = require('./places.cjs');
const { TestRegistry, broken, crashed, unwantedAmong, watchStartUp } = require('./results.cjs');

const COMMAND = /\/(_?mocha(\.js)?|mocha\/lib\/cli\/cli\.js)$/;
const runs = new WeakMap();
let leaveStartUp = () => {};

class Run {
  constructor() {
    leaveStartUp();
    Object.assign(this, { end: channel.begin('mocha'), registry: new TestRegistry(), raised: new Set() });
    this.brokenFiles = this.failedTests = 0;
  }

  entry(test) {
    // A retry is a copy of the test, and so is every event from a parallel worker.
    const first = test.retriedTest?.() || test;
    const file = test.file ? places.real(path.resolve(test.file)) : '';
    return this.registry.test(first.id || first.__mocha_id__ || first, file, test.titlePath());
  }

  listen(runner) {
    const on = (name, observer) => runner.prependListener(name, channel.quietly(observer));
    on('test', (test) => this.start(test));
    on('pass', (test) => this.pass(test));
    on('fail', (test, error) => (test.type === 'hook' ? this.failHook(test, error) : this.entry(test).fail(error)));
    on('fail', (test, error) => (test.type ? this.failedTests++ : crashed(error)));
    on('pending', (test) => this.entry(test).finish('skipped'));
    on('test end', () => canary.checkAssert());
    on('end', () => this.close());
  }

  start(test) {
    const entry = this.entry(test);
    const { raised } = this;
    const note = (error) => {
      if (error?.constructor?.name !== 'Pending' && !test.pending) raised.add(entry);
      throw error;
    };
    raised.delete(entry);
    entry.start();
    if (typeof test.fn !== 'function') return;
    const apply = (fn, context, parameters) => {
      try {
        const result = Reflect.apply(fn, context, parameters);
        return result instanceof Promise ? result.catch(note) : result;
      } catch (error) {
        return note(error);
      }
    };
    const { toString } = test.fn;
    const get = (fn, key) => (key === 'toString' ? toString.bind(fn) : fn[key]);
    test.fn = new Proxy(test.fn, { apply, get });
  }

  pass(test) {
    const entry = this.entry(test);
    if (this.raised.has(entry)) entry.rewritten();
    entry.pass();
  }

  /** A failed hook keeps the rest of its suite from running. Those tests take its failure. */
  failHook(hook, error) {
    const tests = [];
    if (/^"before/.test(hook.title)) hook.parent?.eachTest?.((test) => test.isPending() || tests.push(this.entry(test)));
    const unrun = tests.filter((entry) => !entry.outcome);
    for (const entry of unrun.length ? unrun : [this.entry(hook)]) entry.fail(error);
  }

  close() {
    canary.checkChai();
    canary.checkEntryPoints(globalThis);
    this.end();
    channel.onProcess('uncaughtExceptionMonitor', crashed);
  }

  /** The count that becomes the exit status. Mocha aborts at an error from a test or hook that has already passed. */
  status(failures, runner) {
    if (failures > runner?.failures) crashed("Mocha's global set-up or teardown failed");
    return channel.KEEP_GOING && !runner?._abort ? Math.max(failures - this.failedTests, 0) : failures + this.brokenFiles;
  }
}

function runOf(mocha) {
  if (!runs.has(mocha) && channel.mayReport()) runs.set(mocha, new Run());
  return runs.get(mocha);
}

function neverBail(suite) {
  suite._bail = false;
  suite.suites.forEach(neverBail);
}

/** Gives the tests that are left, at any depth. */
function drop(suite, isUnwanted) {
  suite.tests = suite.tests.filter((test) => !isUnwanted(test));
  return [...suite.tests, ...suite.suites.flatMap((inner) => drop(inner, isUnwanted))];
}

/** Every file is still loaded, since any may hold hooks for all tests. */
function narrow(suite) {
  if (!channel.env.AUTOCODE_ONLY) return;
  const files = places.unwanted();
  const left = drop(suite, (test) => test.file && files.has(places.real(path.resolve(test.file))));
  const others = new Set(unwantedAmong(left, (test) => test.titlePath()));
  drop(suite, (test) => others.has(test));
}

/** Mocha gives up at the first file that cannot load. We go on to the others, and the run still fails. */
async function loadEach(mocha, run, load) {
  const { files } = mocha;
  try {
    for (const file of files) {
      const declared = mocha.suite.suites.length;
      mocha.files = [file];
      await load().catch((error) => {
        // An error within `describe` leaves that suite open, and later files would be declared inside it.
        const fatal = mocha.suite.suites.length > declared;
        channel.quietly(broken)(places.real(path.resolve(file)), error, fatal);
        if (fatal) {
          run.end();
          throw error;
        }
        run.brokenFiles++;
        console.error('\n Exception during run:', error);
      });
    }
  } finally {
    mocha.files = files;
  }
}

function patch(Mocha) {
  const { run: start, loadFilesAsync } = Mocha.prototype || {};
  if (!start) return;
  Mocha.prototype.run = function (done) {
    const run = runOf(this);
    if (!run) return start.apply(this, arguments);
    this.options.bail = false;
    neverBail(this.suite);
    narrow(this.suite);
    let runner;
    const finish = (failures) => {
      run.end(); // An old version with no tests to run is done before we can listen.
      return done?.(run.status(failures, runner));
    };
    runner = startOrReport(run, () => start.call(this, finish));
    runs.delete(this);
    run.listen(runner);
    return runner;
  };
  if (!COMMAND.test(process.argv[1] || '')) return;
  if (loadFilesAsync) {
    Mocha.prototype.loadFilesAsync = function () {
      const load = () => loadFilesAsync.apply(this, arguments);
      return runOf(this) && this.files.length ? loadEach(this, runOf(this), load) : load();
    };
  }
  leaveStartUp = watchStartUp((error) => {
    if (!error?.message.trim()) return;
    const end = channel.begin('mocha');
    if (!/No test files found/.test(error.message)) broken('', error);
    end();
  });
}

/** Old versions, and programs that drive Mocha, load the files within `run`. */
function startOrReport(run, start) {
  try {
    return start();
  } catch (error) {
    channel.quietly(broken)('', error);
    run.end();
    throw error;
  }
}

module.exports = { patch };
