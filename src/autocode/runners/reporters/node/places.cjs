// Tells product code from test-side code and from libraries.
'use strict';

const { readFileSync, realpathSync, statSync } = require('fs');
const path = require('path');
const { fileURLToPath } = require('url');

const { AUTOCODE_ROOT, AUTOCODE_SIDES } = process.env;
const SOURCE = /\.([cm]?[jt]s|[jt]sx|vue|svelte)$/;
const ENDINGS = ['', '.js', '.ts', '.cjs', '.mjs', '.jsx', '.tsx', '/index.js', '/index.ts'];

function real(file) {
  try {
    return realpathSync(file);
  } catch {
    return file;
  }
}

const ROOT = real(AUTOCODE_ROOT);
let sides;

function read(file) {
  try {
    return readFileSync(file, 'utf8');
  } catch {
    return '';
  }
}

function isFile(file) {
  try {
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** The path for a location in a stack trace, which may be a URL with a query, or relative. */
function absolute(location) {
  try {
    return path.resolve(location.startsWith('file:') ? fileURLToPath(location) : location.replace(/\?.*/, ''));
  } catch {
    return location;
  }
}

const relative = (file) => path.relative(ROOT, file);

/** 'test', 'product' or 'library'. */
function sideOf(file) {
  if (/\/\[(eval|stdin)\d*\]/.test(file)) return 'test';
  if (!file.startsWith(`${ROOT}/`) || `/${relative(file)}`.includes('/node_modules/')) return 'library';
  sides = sides || new Set(read(AUTOCODE_SIDES).split('\0'));
  return sides.has(relative(file)) ? 'test' : 'product';
}

/** A file that a runner takes for a test is one, whatever its name. */
function markAsTest(file) {
  if (sideOf(file) === 'product') sides.add(relative(file));
}

/** The product's source file that `specifier` names from `folder`, if any. */
function productSource(folder, specifier) {
  const stem = path.resolve(folder, specifier);
  const files = [...ENDINGS.map((ending) => stem + ending), stem.replace(/\.js$/, '.ts')];
  return files.find((file) => SOURCE.test(file) && isFile(file) && sideOf(file) === 'product');
}

/** Text that reads the same in every checkout. */
const portable = (text) => String(text).split(`${ROOT}/`).join('').split(ROOT).join('.');

module.exports = { ROOT, SOURCE, absolute, isFile, markAsTest, portable, productSource, read, real, relative, sideOf };
