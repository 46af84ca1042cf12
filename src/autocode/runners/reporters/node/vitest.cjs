// Vitest. A reporter in the main process gives the results; workers add what a hang or a disarmed `expect` would hide.
'use strict';

const path = require('path');
const { createRequire } = require('module');
const { pathToFileURL } = require('url');
const { parentPort } = require('worker_threads');
const channel = require('./channel.cjs');
const loads = require('./loads.cjs');
const places = require('./places.cjs');
const { TestRegistry, Test, broken, crashed, unwantedAmong, watchStartUp } = require('./results.cjs');

const NO_TESTS = /^(bench|init|list|complete|--help|-h|--version|-v|--merge-?[rR]eports.*|--clearCache)$/;
const OUTSIDE_ANY_TEST = 'an error outside any test';
const registries = new WeakMap();

const testsIn = (task) => (task.tasks ? task.tasks.flatMap(testsIn) : [task]);

function titlesOf(task) {
  const titles = [];
  for (let step = task; step && !('filepath' in step); step = step.suite) titles.unshift(step.name);
  return titles.filter(Boolean); // Vitest 1 puts a suite with no name around a file's tests
}

/** Namesakes get the same numbers in a worker as in the main process. */
function entryOf(task, file = task.file) {
  if (!registries.has(file)) {
    registries.set(file, new TestRegistry());
    for (const test of testsIn(file)) entryOf(test, file);
  }
  return registries.get(file).test(task.id, file.filepath, titlesOf(task));
}

function reportResult(entry, { result, fails }) {
  if (result.state === 'fail') entry.fail(result.errors?.[0]);
  else if (fails) entry.finish('xfailed');
  else entry.pass();
}

const hasRun = (task) => ['pass', 'fail'].includes(task.result?.state);

/** `inherited` is the error of a hook that kept the tests beneath it from running. */
function reportTask(task, file, pattern, inherited) {
  const error = task.result?.errors?.[0];
  if (task.tasks) {
    const unrun = testsIn(task).some((test) => !hasRun(test));
    if (error && task === file && !task.tasks.length) broken(file.filepath, error);
    else if (error) entryOf(task, file).fail(error);
    for (const child of task.tasks) reportTask(child, file, pattern, (unrun && error) || inherited);
  } else if (hasRun(task)) reportResult(entryOf(task, file), task);
  else if (inherited) entryOf(task, file).fail(inherited);
  else if (!pattern || new RegExp(pattern).test(titlesOf(task).join(' '))) entryOf(task, file).finish('skipped');
}

/** The reporters in the project's settings, which our flag has displaced. */
async function configuredReporters(vitest) {
  const configured = [(vitest.vite || vitest.server).config.test?.reporters || []].flat();
  // Vitest 5 has by now replaced the settings with our own flags, and building those would never end.
  if (configured.some((entry) => String([entry].flat()[0]).endsWith('vitest-reporter.mjs'))) return [];
  const locate = createRequire(places.real(process.argv[1])).resolve;
  const load = (name) => import(pathToFileURL(locate(name, { paths: [vitest.config.root] })).href);
  const build = async (entry) => {
    const [name, options = {}] = [entry].flat();
    if (typeof name !== 'string') return name;
    const own = await import(pathToFileURL(path.join(locate('vitest/package.json'), '../dist/reporters.js')).href);
    return new (own.ReportersMap[name] || (await load(name)).default)(options);
  };
  const built = await Promise.allSettled(configured.filter((entry) => [entry].flat()[0] !== 'default').map(build));
  return built.filter(({ value }) => value).map(({ value }) => value);
}

function narrow(config) {
  const names = [...places.unwanted()].map((file) => path.relative(config.dir || config.root, file));
  if (!names.length) return;
  // A name that reads as a pattern stays in the run.
  config.exclude = [...config.exclude, ...names.filter((name) => /^[\w/ .-]+$/.test(name))];
  config.passWithNoTests = true;
}

function reporterClass(run) {
  return class Reporter {
    async onInit(vitest) {
      this.vitest = vitest;
      for (const { config } of [vitest, ...vitest.projects]) {
        config.bail = 0;
        narrow(config);
        if (config.snapshotOptions) config.snapshotOptions.updateSnapshot = 'none';
      }
      // A part of the suite would miss a coverage threshold.
      for (const coverage of channel.env.AUTOCODE_ONLY ? [vitest.config.coverage, vitest.coverageProvider?.options] : []) {
        delete coverage?.thresholds;
      }
      // Otherwise a failed test hides a missed threshold.
      if (channel.KEEP_GOING && vitest.config.coverage) vitest.config.coverage.reportOnFailure = true;
      for (const reporter of run.displaced ? await configuredReporters(vitest) : []) {
        vitest.reporters.push(reporter);
        await reporter.onInit?.(vitest);
      }
    }

    // Vitest 3 calls both; earlier versions call the first and later ones the second.
    onFinished() {
      this.report();
    }

    onTestRunEnd() {
      this.report();
    }

    report = channel.quietly(() => {
      if (this.reported) return;
      this.reported = true;
      const { state, config } = this.vitest;
      for (const file of state.getFiles()) reportTask(file, file, config.testNamePattern);
      const errors = config.dangerouslyIgnoreUnhandledErrors ? [] : state.getUnhandledErrors();
      if (errors.length) new Test(OUTSIDE_ANY_TEST, '', [OUTSIDE_ANY_TEST]).fail(errors[0]);
      errors.forEach(crashed);
      run.leaveStartUp();
      // A worker that died leaves its tests with no result, and the run incomplete.
      if (state.getFiles().flatMap(testsIn).some((test) => test.result?.state === 'run')) return;
      run.end();
      // Vitest checks its coverage thresholds after this.
      const hasFailed = state.getFiles().some((file) => file.result?.state === 'fail');
      if (channel.KEEP_GOING && hasFailed && !errors.length) process.exitCode = undefined;
    });
  };
}

function observe() {
  const words = process.argv.slice(2);
  if (words.some((word, at) => NO_TESTS.test(word) && (at === 0 || word.startsWith('-')))) return;
  const end = channel.begin('vitest');
  const leaveStartUp = watchStartUp((error) => {
    if (!error) return;
    if (!/No test files found/.test(error.message)) broken('', error);
    end();
  });
  const displaced = !words.some((word) => /^--reporter(=|$)/.test(word));
  globalThis[Symbol.for('autocode.vitest')] = reporterClass({ end, leaveStartUp, displaced });
  const reporters = [...(displaced ? ['default'] : []), path.join(__dirname, 'vitest-reporter.mjs')];
  // Vitest 1 watches for changes even when there is no terminal.
  const once = words.some((word) => /^(run|watch|dev|--run|-w|--(no-)?watch)(=|$)/.test(word)) ? [] : ['--run'];
  const at = words.includes('--') ? process.argv.indexOf('--') : process.argv.length;
  process.argv.splice(at, 0, ...once, ...reporters.map((name) => `--reporter=${name}`));
}

/** A worker sends its results late and in batches, so a test that loops for ever would go unnamed. */
function followCurrentTest(state, canary) {
  const started = new Set();
  const onChange = channel.quietly((task) => {
    for (const test of started) {
      if (!hasRun(test) || test.result.duration === undefined) continue;
      started.delete(test);
      reportResult(entryOf(test), test);
      canary.checkAssert();
      if (test !== lastTestOf(test.file)) continue;
      canary.checkExpect(globalThis[Symbol.for('expect-global')]);
      loads.coverage?.report(); // Vitest ends a worker with no warning.
    }
    if (task?.filepath) for (const test of unwantedAmong(testsIn(task), titlesOf)) test.mode = 'skip';
    if (task?.type !== 'test' || !willRun(task)) return;
    started.add(task);
    entryOf(task).start();
  });
  let { current } = state;
  const set = (task) => onChange((current = task));
  Object.defineProperty(state, 'current', { get: () => current, set, configurable: true, enumerable: true });
}

const willRun = (test) => ['run', 'queued'].includes(test.mode);
const lastTests = new WeakMap();

function lastTestOf(file) {
  if (!lastTests.get(file) || !willRun(lastTests.get(file))) lastTests.set(file, testsIn(file).findLast(willRun));
  return lastTests.get(file);
}

function observeWorker() {
  const canary = require('./canary.cjs');
  const [port, method] = parentPort ? [Object.getPrototypeOf(parentPort), 'postMessage'] : [process, 'send'];
  const send = port[method];
  let known;
  // The worker's state is there by the time that it asks the main process for a module.
  port[method] = function () {
    const state = globalThis.__vitest_worker__;
    if (state && state !== known) followCurrentTest((known = state), canary);
    return send.apply(this, arguments);
  };
}

module.exports = { observe, observeWorker };
