// Appends events to the file that the verifier reads.
'use strict';

// Taken once: tests clear the environment and mock these.
const { openSync, writeSync } = require('fs');
const { isMainThread } = require('worker_threads');
const { stringify } = JSON;
const { env } = process;
const PATH = env.AUTOCODE_EVENTS;
const STARTED_BY = env.AUTOCODE_NESTED;
const KEEP_GOING = Boolean(env.AUTOCODE_KEEP_GOING); // failed tests are not to turn the exit status red
const PROCESS = `${process.pid}-${process.hrtime.bigint()}`;
const LONGEST_TEXT = 2000;

const state = { nested: STARTED_BY !== undefined, running: false, runs: 0 };
let descriptor;

// The round trip through UTF-8 replaces half a surrogate pair, which strict JSON readers refuse.
const tidy = (key, value) => (typeof value === 'string' ? Buffer.from(value.slice(0, LONGEST_TEXT)).toString() : value);

function emit(kind, fields) {
  try {
    descriptor = descriptor || openSync(PATH, 'a');
    writeSync(descriptor, `${stringify({ kind, ...fields }, tidy)}\n`);
  } catch {
    descriptor = undefined; // The end mark goes missing too, so this run cannot pass.
  }
}

/** False for a runner that a test started: its results are that test's business. */
const mayReport = () => !state.nested && !state.running;

/** Marks the start of a run, and returns the function that marks its end. `hosting`: tests run in or under it. */
function begin(runner, hosting = true) {
  const run = `${PROCESS}-${++state.runs}`;
  let open = true;
  if (hosting) {
    state.running = true;
    env.AUTOCODE_NESTED = `${runner}:${process.pid}`;
  }
  emit('begin', { run, runner });
  return (kind = 'end') => {
    if (!open) return;
    open = false;
    emit(kind, { run });
    if (!hosting) return;
    state.running = false;
    delete env.AUTOCODE_NESTED;
  };
}

/** Whether this is a process or thread in which a reporting `runner` runs its tests. */
function isWorkerOf(runner) {
  if (!isMainThread) return STARTED_BY === `${runner}:${process.pid}`;
  const entry = /\/(jest-worker|tinypool|vitest)\/(build|dist)\/(entry|workers|processChild)/;
  return STARTED_BY === `${runner}:${process.ppid}` && entry.test(process.argv[1] || '');
}

/** Wraps an observer so that its own fault costs the end mark of a run, and never reaches the tests. */
function quietly(observer) {
  return function (...parameters) {
    try {
      return observer.apply(this, parameters);
    } catch (error) {
      emit('begin', { run: `${PROCESS}-fault`, runner: 'node' });
      emit('crash', { failure: { cause: 'load', message: `autocode's reporter failed: ${error && error.stack}` } });
      return undefined;
    }
  };
}

/** Hears an event of `process` before its listeners do. A listener of ours could be counted or removed by a test. */
function onProcess(wanted, observer) {
  const inner = process.emit;
  const hear = quietly(observer);
  const value = function (name, first) {
    if (name === wanted) hear(first);
    return inner.apply(this, arguments);
  };
  Object.defineProperty(process, 'emit', { value, writable: true, configurable: true });
}

module.exports = { KEEP_GOING, begin, emit, env, isWorkerOf, mayReport, onProcess, quietly, state };
