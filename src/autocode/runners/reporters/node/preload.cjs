// Loaded into every Node process through NODE_OPTIONS. It waits for a runner to show itself, and changes no outcome.
'use strict';

const Module = require('module');
const { isMainThread } = require('worker_threads');

const PACKAGE_MANAGER = /\/(npm|npx|pnpm|pnpx|yarn|corepack)(-cli)?(\.[cm]?js)?$/;
const VITEST = /\/(\.bin\/vitest|vitest\/vitest\.mjs)$/;
const TSC = /\/node_modules\/(\.bin|typescript\/bin)\/tsc$/;
const LINTER = /\/node_modules\/(\.bin\/)?(eslint|xo|standard|stylelint|oxlint|(@biomejs\/)?biome|prettier)(\/|$)/;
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

/** tsc tells by their contents which files are as it last checked them. Before version 4 it could not with --noEmit. */
function makeIncremental(tsc, cache) {
  const given = process.argv.slice(2);
  const isPlain = given.includes('--noEmit') && !given.some((word) => /^(-b|--build|--incremental|-i|--tsBuildInfoFile)$/.test(word));
  if (!isPlain || parseInt(Module.createRequire(require('fs').realpathSync(tsc))('../package.json').version) < 4) return;
  const name = require('crypto').createHash('sha256').update(given.join(' ')).digest('hex');
  process.argv.push('--incremental', '--tsBuildInfoFile', `${cache}/${name}.tsbuildinfo`);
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
  // A run of a few tests is asked only for their results, and need not wait for a linter in the test script.
  if (channel.env.AUTOCODE_ONLY && LINTER.test(entry)) process.exit(0);
  if (channel.env.AUTOCODE_CHECKER_CACHE && TSC.test(entry)) makeIncremental(entry, channel.env.AUTOCODE_CHECKER_CACHE);
  patchOnLoad();
  if (VITEST.test(entry)) require('./vitest.cjs').observe();
  else require('./node-test.cjs').observe();
}

// Deno obeys NODE_OPTIONS too, and throws when a program without that permission reads the environment.
if (!globalThis.Deno && process.env.AUTOCODE_EVENTS && process.env.AUTOCODE_ROOT) main();
