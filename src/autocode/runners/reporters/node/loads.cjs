// Notes whose code gets loaded. Every loader reads through `fs`: CommonJS, ES modules, Jest's and Vite's.
'use strict';

const fs = require('fs');
const { emit, quietly } = require('./channel.cjs');
const places = require('./places.cjs');

const WORKSPACE = process.env.AUTOCODE_WORKSPACE && `${places.real(process.env.AUTOCODE_WORKSPACE)}/`;
const product = new Set();
const coverage = process.env.AUTOCODE_COVERAGE ? require('./coverage.cjs') : undefined;

const note = quietly((name) => {
  const location = typeof name === 'string' ? name : name && name.href;
  if (typeof location !== 'string' || !places.SOURCE.test(location) || location.includes('/node_modules/')) return;
  const file = places.absolute(location);
  coverage?.noteLoad(file);
  if (places.sideOf(file) === 'product') product.add(file);
  else if (isLeak(file)) emit('leak', { file });
});

function isLeak(file) {
  const ours = [`${places.ROOT}/`, `${__dirname}/`].some((folder) => file.startsWith(folder));
  return Boolean(WORKSPACE) && file.startsWith(WORKSPACE) && !ours && places.isFile(file);
}

function watch(owner, name) {
  const apply = (read, self, parameters) => {
    note(parameters[0]);
    return Reflect.apply(read, self, parameters);
  };
  owner[name] = new Proxy(owner[name], { apply });
}

function observe() {
  watch(fs, 'readFileSync');
  watch(fs.promises, 'readFile');
}

/** The product files that this process has read so far. */
const productFiles = () => [...product].filter((file) => places.sideOf(file) === 'product');

module.exports = { coverage, observe, productFiles };
