// Observes a Node program outside any runner, such as `node -e` or a script.
'use strict';

const channel = require('./channel.cjs');
const loads = require('./loads.cjs');
const places = require('./places.cjs');

function onCrash(error) {
  if (channel.state.runs || process.listenerCount('uncaughtException')) return;
  // An inline program that does not parse is the same in every tree. Some tools start such a helper and ignore it.
  if (error instanceof SyntaxError && error.stack.startsWith('[eval]')) return;
  const described = require('./failures.cjs').describe(error);
  channel.emit('crash', { ...described, id: process.env.AUTOCODE_TEST, nested: channel.state.nested });
}

function onExit() {
  const isTool = places.real(process.argv[1] || '').includes('/node_modules/');
  if (channel.state.runs || channel.state.nested || isTool) return;
  channel.emit('activity', { ran_product: loads.productFiles().length ? true : null });
}

function observe() {
  channel.onProcess('uncaughtExceptionMonitor', onCrash);
  channel.onProcess('exit', onExit);
}

/** tape turns a green exit red as the process ends, if an assertion failed. A crash has its own code by then. */
function excuseFailedTests() {
  if (!channel.KEEP_GOING) return;
  const { exit } = process;
  channel.onProcess('exit', (code) => {
    if (!code) process.exit = () => exit.call(process, 0);
  });
}

module.exports = { excuseFailedTests, observe };
