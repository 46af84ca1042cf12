// Jest. The main process marks the run and its broken files; the process that runs a file reports its tests.
'use strict';

const channel = require('./channel.cjs');
const canary = require('./canary.cjs');
const places = require('./places.cjs');
const { TestRegistry, broken, unwantedAmong, watchStartUp } = require('./results.cjs');

const WORKER = channel.isWorkerOf('jest');
let run; // the run that this process began, if any

/** Jest loads this class as one more reporter. */
class Reporter {
  onRunStart() {
    run?.started();
  }

  onTestResult({ path, context }, { testExecError, failureMessage, testResults }) {
    if (testExecError) broken(path, withMessage(testExecError, failureMessage));
    if (!context.config.testRunner.includes('jest-circus')) reportSummarised(path, testResults);
  }

  onRunComplete(contexts, results) {
    if (run && channel.KEEP_GOING) excuseFailedTests(results);
    run?.end();
    run = undefined;
  }
}

/** Jest takes its exit status from these counts, and from its reporters' errors, such as a missed threshold. */
function excuseFailedTests(results) {
  const isUnloaded = ({ testExecError: error, testResults }) => error && !testResults.length && !/jest worker/i.test(error.message);
  const { snapshot } = results;
  results.numFailedTests = 0;
  results.numRuntimeErrorTestSuites -= results.testResults.filter(isUnloaded).length;
  snapshot.failure = snapshot.failure && Boolean(snapshot.unchecked || snapshot.filesRemoved);
}

const withMessage = (error, printed) => (error.message ? error : { message: printed, stack: printed });

/** For a test runner other than jest-circus, whose events we cannot hear. */
function reportSummarised(file, results) {
  const registry = new TestRegistry();
  for (const result of results) {
    const test = registry.test(result, file, [...result.ancestorTitles, result.title]);
    const [text] = result.failureMessages;
    if (result.status === 'passed') test.pass();
    else if (result.status === 'failed') test.fail({ message: text, stack: text });
    else test.finish('skipped');
  }
}

function begin(options) {
  const end = channel.begin('jest');
  const idle = ['listTests', 'showConfig', 'clearCache', 'collectTests'].some((name) => options[name]);
  const started = watchStartUp((error) => {
    if (error?.message.trim()) broken('', error);
    end(idle ? 'idle' : 'end');
  });
  return { started, end: () => end(idle ? 'idle' : 'end') };
}

/** A part of the suite would miss a coverage threshold, so it is not measured. */
function narrowed(all) {
  if (!channel.env.AUTOCODE_ONLY) return all;
  const globalConfig = Object.freeze({ ...all.globalConfig, collectCoverage: false, passWithNoTests: true });
  const names = [...places.unwanted()].map((file) => file.replace(/[^\w/]/g, '\\$&'));
  const without = (config) => {
    return Object.freeze({ ...config, testPathIgnorePatterns: [...config.testPathIgnorePatterns, `^(${names.join('|')})$`] });
  };
  return { ...all, globalConfig, configs: names.length ? all.configs.map(without) : all.configs };
}

function patchConfig(module) {
  const original = module.exports;
  if (WORKER || typeof original.readConfigs !== 'function') return;
  async function readConfigs(options) {
    if (!channel.mayReport()) return original.readConfigs(...arguments);
    run = begin(options);
    const configs = await original.readConfigs(...arguments);
    const reporters = [...(configs.globalConfig.reporters || [['default', {}]]), [__filename, {}]];
    const globalConfig = Object.freeze({ ...configs.globalConfig, reporters, bail: 0, updateSnapshot: 'none' });
    return narrowed({ ...configs, globalConfig });
  }
  const properties = Object.getOwnPropertyDescriptors(original);
  module.exports = Object.create(Object.prototype, { ...properties, readConfigs: { value: readConfigs, enumerable: true } });
}

function titlesOf(test) {
  const titles = [];
  for (let step = test; step.parent; step = step.parent) titles.unshift(step.name);
  return titles;
}

const testsIn = (block) => (block.children ? block.children.flatMap(testsIn) : [block]);

/** Hears jest-circus run one file. */
class FileObserver {
  constructor(file, scope) {
    Object.assign(this, { file, scope, registry: new TestRegistry(), raised: new Map(), retrying: new Set() });
  }

  entry(test) {
    return this.registry.test(test, this.file, titlesOf(test));
  }

  enrol(block) {
    const tests = testsIn(block);
    for (const test of tests) this.entry(test);
    for (const test of unwantedAmong(tests, titlesOf)) test.mode = 'skip';
  }

  hear({ name, test, error }, state) {
    if (name === 'run_start') this.enrol(state.rootDescribeBlock);
    else if (name === 'test_start') this.raised.delete(test);
    else if (name === 'test_started' || name === 'test_fn_start') this.entry(test).start();
    else if (name === 'test_fn_failure') this.raised.set(test, error);
    else if (name === 'test_skip' || name === 'test_todo') this.skip(test, state.testNamePattern);
    else if (name === 'test_done') this.finish(test);
    else if (name === 'run_finish') this.close();
  }

  skip(test, pattern) {
    if (!pattern || pattern.test(titlesOf(test).join(' '))) this.entry(test).finish('skipped');
  }

  finish(test) {
    const entry = this.entry(test);
    this.retrying.delete(test);
    if (!test.errors.length) {
      if (this.raised.has(test)) entry.rewritten();
      test.failing ? entry.finish('xfailed') : entry.pass();
    } else if (test.invocations <= (this.scope[Symbol.for('RETRY_TIMES')] || 0)) this.retrying.add(test);
    else entry.fail(this.errorOf(test));
    canary.checkAssert();
  }

  /** As it was thrown, if we saw that: Jest turns an error of node:assert into text. */
  errorOf(test) {
    return this.raised.get(test) ?? firstError(test);
  }

  close() {
    for (const test of this.retrying) this.entry(test).fail(this.errorOf(test));
    canary.checkExpect(this.scope.expect);
    canary.checkEntryPoints(this.scope);
  }
}

// An error comes paired with one that marks where the test was declared.
const firstError = ({ errors: [error] }) => (Array.isArray(error) ? error[0] ?? error[1] : error);

function patchCircus(module) {
  const runFile = module.exports.default || module.exports;
  if (typeof runFile !== 'function' || runFile.name === 'watchedRun' || !(WORKER || run)) return;
  module.exports = function watchedRun(globalConfig, config, environment, runtime, file) {
    const watch = new FileObserver(file, environment.global);
    const hear = channel.quietly((event, state) => watch.hear(event, state));
    const theirs = environment.handleTestEvent;
    environment.handleTestEvent = function (event, state) {
      // The project's own handler may change a result, so that is read after it.
      if (!theirs || event.name !== 'test_done') hear(event, state);
      const result = theirs?.call(this, event, state);
      if (!theirs || event.name !== 'test_done') return result;
      return Promise.resolve(result).then(() => hear(event, state));
    };
    return runFile.apply(this, arguments);
  };
}

Reporter.prototype.onTestResult = channel.quietly(Reporter.prototype.onTestResult);
module.exports = Object.assign(Reporter, { patchCircus, patchConfig });
