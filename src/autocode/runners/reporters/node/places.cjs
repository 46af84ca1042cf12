// Tells product code from test-side code and from libraries.
'use strict';

const { readFileSync, realpathSync, statSync } = require('fs');
const path = require('path');
const { fileURLToPath } = require('url');

const { AUTOCODE_ONLY, AUTOCODE_ROOT, AUTOCODE_SIDES } = process.env;
const SOURCE = /\.([cm]?[jt]s|[jt]sx|vue|svelte)$/;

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

/** The files that a narrowed run may leave out. One that the tree does not have, such as a compiled test, always runs. */
function unwanted() {
  if (!AUTOCODE_ONLY) return new Set();
  const wanted = new Set(read(AUTOCODE_ONLY).split('\0'));
  const others = read(AUTOCODE_SIDES).split('\0').filter((name) => SOURCE.test(name) && !wanted.has(name));
  return new Set(others.map((name) => `${ROOT}/${name}`));
}

/** Text that reads the same in every checkout. */
const portable = (text) => String(text).split(`${ROOT}/`).join('').split(ROOT).join('.');

module.exports = { ROOT, SOURCE, absolute, isFile, markAsTest, portable, read, real, relative, sideOf, unwanted };
