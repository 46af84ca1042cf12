// Loaded into every Node process through NODE_OPTIONS. It waits for a runner to show itself, and changes no outcome.
'use strict';

const Module = require('module');
const { isMainThread } = require('worker_threads');

const PACKAGE_MANAGER = /\/(npm|npx|pnpm|pnpx|yarn|corepack)(-cli)?(\.[cm]?js)?$/;
const VITEST = /\/(\.bin\/vitest|vitest\/vitest\.mjs)$/;
// Modules are patched as they load, which also finds a runner behind a wrapper such as react-scripts or nyc.
const PATCHES = [
  [/\/jest-config\/build\/index\.js$/, (module) => require('./jest.cjs').patchConfig(module)],
  [/\/jest-circus\/(build\/)?runner\.js$/, (module) => require('./jest.cjs').patchCircus(module)],
  [/\/mocha\/lib\/mocha\.c?js$/, (module) => require('./mocha.cjs').patch(module.exports)],
  [/\/node_modules\/tape\/index\.js$/, () => require('./program.cjs').excuseFailedTests()],
];

function patchOnLoad() {
  const load = Module.prototype.load;
  Module.prototype.load = function (filename) {
    const result = load.apply(this, arguments);
    for (const [pattern, patch] of PATCHES) if (pattern.test(filename)) patch(this);
    return result;
  };
}

function main() {
  const entry = process.argv[1] || '';
  if (PACKAGE_MANAGER.test(entry)) return;
  const channel = require('./channel.cjs');
  const loads = require('./loads.cjs');
  loads.observe();
  if (channel.isWorkerOf('vitest') || (isMainThread && !VITEST.test(entry))) loads.coverage?.start();
  if (channel.isWorkerOf('vitest')) return require('./vitest.cjs').observeWorker();
  if (channel.isWorkerOf('jest')) return patchOnLoad();
  if (!isMainThread) return;
  require('./program.cjs').observe();
  if (!channel.mayReport()) return;
  patchOnLoad();
  if (VITEST.test(entry)) require('./vitest.cjs').observe();
  else require('./node-test.cjs').observe();
}

if (process.env.AUTOCODE_EVENTS && process.env.AUTOCODE_ROOT) main();
